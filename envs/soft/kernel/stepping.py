"""Ticks, in many short substeps of one iteration each (Macklin et al., 2019)."""

from pathlib import Path
from typing import Any

import numpy as np

from envs.core import lanes, vectors
from envs.core.jit import cached_under, compiled, source_hash
from envs.soft.kernel.contacts import collide_pairs
from envs.soft.kernel.fluid import keep_density
from envs.soft.kernel.grips import carry, refuse_to_tear, update_grips
from envs.soft.kernel.layout import TICK, Bands, Links, Particles, Scratch, real
from envs.soft.kernel.motion import end_tick, finish_substep, note_positions, predict, substep_of
from envs.soft.kernel.neighbors import refresh_pairs
from envs.soft.kernel.rest import count_moving, is_at, is_left_alone, put_to_sleep
from envs.soft.kernel.solids import move_solid, push_particles, set_motion
from envs.soft.kernel.springs import solve_bands, solve_links
from envs.soft.kernel.team import Team, barrier, share_of_blocks

_SOURCES = (*Path(__file__).parent.glob("*.py"), Path(vectors.__file__), Path(lanes.__file__))


@cached_under(source_hash(*_SOURCES))
def advance(
    particles: Particles,
    bands: Bands,
    links: Links,
    solids: np.ndarray,
    materials: np.ndarray,
    scratch: Scratch,
    moves: np.ndarray,
    team: Team,
) -> None:
    """A tick for each row of `moves`, which holds a translation and a rotation vector per solid."""
    material, alone, still = materials[0], False, False
    for tick in range(len(moves)):
        if team.member == 0:
            update_grips(particles, solids)
            for index in range(len(solids)):
                set_motion(solids[index], moves[tick, index])
            refuse_to_tear(particles, solids)
            carry(particles, solids, material.pins_move)
            alone = is_left_alone(particles, solids, material.gap)
            still = alone and not count_moving(particles, 0)
            scratch.at_rest[0] &= still and is_at(particles, scratch.start)
        barrier(team)
        if not scratch.at_rest[0]:
            _tick(particles, bands, links, solids, material, scratch, team)
        elif team.member == 0:
            for _ in range(material.rounds):
                _move_solids(solids, material)
        barrier(team)
        if team.member == 0 and alone and not scratch.at_rest[0]:
            if count_moving(particles, material.stragglers) <= material.stragglers:
                put_to_sleep(particles, scratch.start)
            ended_still = still and not count_moving(particles, 0)
            scratch.at_rest[0] = ended_still and is_at(particles, scratch.start)


@compiled
def _tick(
    particles: Particles,
    bands: Bands,
    links: Links,
    solids: np.ndarray,
    material: Any,
    scratch: Scratch,
    team: Team,
) -> None:
    duration, neighbors = real(TICK / material.rounds), scratch.neighbors
    step = substep_of(material, real(duration / material.substeps))
    (first, end), due = share_of_blocks(team, particles.size), 0
    note_positions(particles, scratch.start, first, end)
    for round_ in range(material.rounds):
        predict(particles, scratch.predicted, step, first, end)
        for turn in range(material.substeps):
            solve_bands(particles, bands, turn, scratch.pull, team)
            solve_links(particles, links, turn, team)
            finish_substep(
                particles, scratch.predicted, step, first, end, turn + 1 < material.substeps
            )
        barrier(team)
        if team.member == 0:
            _move_solids(solids, material)
        due = refresh_pairs(particles, material, scratch, round_, due, team)
        if not material.is_fluid and team.member == 0:
            for part, found in enumerate(neighbors.found):
                collide_pairs(particles, neighbors.pairs[part, :found], material, duration)
        barrier(team)
        if material.is_fluid:
            keep_density(particles, solids, neighbors, scratch.fluid, material, duration, team)
        for index in range(len(solids)):
            push_particles(particles, solids[index], material, duration, first, end)
    end_tick(particles, scratch.start, step, material.sleep_speed, first, end)


@compiled
def _move_solids(solids: np.ndarray, material: Any) -> None:
    for index in range(len(solids)):
        move_solid(solids[index], 1 / material.rounds)
