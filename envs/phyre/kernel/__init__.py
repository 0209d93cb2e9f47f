"""A rigid-body simulator for PHYRE's scenes, in Numba.

It gives the results of Erin Catto's Box2D, on which the official simulator runs. PHYRE's scenes are
chaotic, so a verdict can hang on the last bit of a float32: the order of the arithmetic, and the
order in which contacts are solved, are deliberate throughout. Units are metres and seconds.

These terms are used throughout:
    mover: A dynamic body.
    core: A shape without its radius: a polygon, or a circle's centre.
    skin: The thin radius that widens a polygon.
    sweep: A body's path through one step.
    pile: An island of several movers that touch each other.
    lane: One of the worlds that are solved side by side with vector instructions.
    stretch: The steps from one checkpoint to the next.
    load: The impulse that has accumulated at a contact point during a solve.
"""

from pathlib import Path

from envs.core.jit import cached_under, source_hash

_FOLDER = Path(__file__).parent
entry_point = cached_under(source_hash(*_FOLDER.glob("*.py"), _FOLDER.parent / "rules.py"))
