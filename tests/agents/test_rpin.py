import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents.checkpoints import Checkpoint, pretrained_path
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.rpin.agent import RPIN
from agents.puzzle.rankers.rpin.backbone import regions
from agents.puzzle.rankers.rpin.painting import paint_balls, paint_masks
from agents.puzzle.rankers.rpin.scenes import SceneWithMotion, view_of
from envs.phyre import load_task, rollout, standard_actions
from envs.phyre.data import catalog
from envs.phyre.diagnostics import true_motion
from envs.phyre.observations import encode_pixels, scene_of
from tests.agents.test_rankers import WITHIN, ball_tasks, fitted, template


def moving_bodies(task):
    """In RPIN's order, as indices into a rollout's bodies."""
    dynamic = [index for index, body in enumerate(task.bodies) if body.dynamic]
    return [len(task.bodies), *sorted(dynamic, key=task.colors.__getitem__)]


def sides(boxes):
    return np.concatenate([boxes[..., :2] - boxes[..., 2:], boxes[..., :2] + boxes[..., 2:]], -1)


@given(ball_tasks)
def test_the_targets_painted_back_are_the_simulators_frames(task):
    actions, scene = catalog.published_solutions(task, 1)[:1], scene_of(task)
    view = view_of(encode_pixels(task, 256), scene, 4)
    motion = true_motion(task, actions[0])[None]
    example = SceneWithMotion(view, scene, Labels(actions, np.array([True])), motion)
    run, bodies = rollout(task, actions[0]), moving_bodies(task)
    seconds = np.minimum(np.arange(1, 11), len(run.poses) - 1)
    boxes = example.boxes[0].swapaxes(0, 1)
    assert sides(boxes) == pytest.approx(run.boxes()[seconds][:, bodies], abs=0.01)

    masks = torch.tensor(example.masks(0, 128).swapaxes(0, 1)).float()
    painted = paint_masks(masks[-1], torch.tensor(boxes[-1]), 256).numpy()
    truth = run.masks()[seconds[-1], bodies]
    assert (abs(painted - truth).max((1, 2)) < 1).all()
    assert painted.sum((1, 2)) == pytest.approx(truth.sum((1, 2)), rel=0.3)


@given(st.floats(40, 216), st.floats(40, 216), st.floats(8, 32))
def test_a_region_is_cut_from_where_its_ball_is_painted(x, y, radius):
    box = torch.tensor([[[x, y, radius, radius]]])
    image = paint_balls(box, 256)
    assert image.sum() == pytest.approx(np.pi * radius**2, rel=0.01)
    below = box - torch.tensor([0, 1.2 * radius, 0, 0])
    own, lower = regions(image, torch.cat([box, below], 1), 5)[:, 0]
    assert own[1:4, 1:4].min() > 0.99
    assert lower[:2].max() == 0 < lower[4, 2]


@pytest.mark.parametrize("rank_by", ["head", "video"])
def test_an_actions_score_does_not_depend_on_the_others(rank_by):
    env = gymnasium.make(WITHIN, tasks="00020:007", obs_mode="pixels")
    agent = RPIN(env.observation_space, env.action_space, rank_by=rank_by)
    observation, actions = env.reset(seed=0)[0], standard_actions(6)
    alone = [agent.score_actions(observation, action[None])[0] for action in actions]
    assert agent.score_actions(observation, actions) == pytest.approx(alone, abs=1e-5)
    assert len(set(alone)) > 1


@pytest.mark.slow
def test_the_papers_size_takes_a_step_and_ranks():
    quick = {"size": "paper", "batch_scenes": 2, "batch_actions": 2, "optimizer": "adam"}
    agent, env = fitted("rpin", template("00015")[:1], 1, rank_by="video", **quick)
    observation, actions = env.reset(seed=0)[0], standard_actions(2)
    assert len(set(agent.score_actions(observation, actions))) == 2
    assert agent.predict_bodies(observation, actions[0])["masks"].shape[2:] == (21, 21)


def test_the_shipped_one_predicts_motion_on_test_tasks():
    env = gymnasium.make(WITHIN, split="test", obs_mode="pixels")
    agent = RPIN(env.observation_space, env.action_space)
    Checkpoint(pretrained_path("rpin", WITHIN, 0)).load_into(agent)
    errors, moves = [], []
    for task in map(load_task, env.unwrapped.task_ids[::25]):
        action = catalog.published_solutions(task, 1)[0]
        predicted = agent.predict_bodies(env.reset(options={"task_id": task.id})[0], action)
        truth = rollout(task, action).boxes()[:, moving_bodies(task)[:2]]
        errors.append(abs(predicted["boxes"][2, :2] - truth[3]).mean())
        moves.append(abs(truth[0] - truth[3]).mean())
        assert list(predicted["colors"][:2]) == [1, 2]
        ball = predicted["masks"][:, 0]
        assert ball[:, 6, 6].min() > 0.5 > ball[:, 0, 0].max()
    assert np.mean(errors) < np.mean(moves) / 4
