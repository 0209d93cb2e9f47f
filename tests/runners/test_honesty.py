"""A run's figures and films are of what happened, and say what limits them."""

import sys

import gymnasium
import imageio.v2 as imageio
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from envs.core.errors import RunFailed
from runners import collect_demos, evaluate, train_agent
from runners.media import videos
from runners.rollout.actions import ActionLog, Replay
from runners.training import validation
from tests.runners.toys import COUNTDOWN, Climber, Countdown, Counter

BALL = "phyre/BallWithin-v0"


class Lamp(Countdown):
    """Always fails, and shows its last action. With `noisy`, its reward follows no seed."""

    def __init__(self, noisy=False, split="train", render_mode=None):
        super().__init__(render_mode=render_mode)
        self.noisy, self.shade = noisy, 0

    def reset(self, **kwargs):
        self.shade = 0
        return super().reset(**kwargs)

    def step(self, action):
        self.shade = int(200 * action[0])
        left, _, ended, _, _ = super().step(action)
        return left, self.noisy * np.random.default_rng().random(), ended, False, {"success": False}

    def render(self):
        return np.full((9, 15, 3), self.shade, np.uint8)


gymnasium.register("Lamp-v0", Lamp)


class NeverTheSame:
    def act(self, observation):
        return np.random.default_rng().uniform(0.1, 1, 1)


def shades_of(run):
    films = sorted(run.path.glob("failures/*.gif"))
    return [[int(frame[0, 0, 0]) for frame in imageio.mimread(film)] for film in films]


@pytest.mark.parametrize("agent", [NeverTheSame, Counter])
@pytest.mark.parametrize("later", [False, True])
def test_a_failure_is_filmed_from_its_recorded_actions(agent, later):
    options = {"episodes": 3, "log_steps": ["action"], "out": "run", "resume": True}
    if later:
        evaluate("Lamp-v0", agent, **options)
    run = evaluate("Lamp-v0", agent, failure_videos=2, **options)
    actions = [run.steps_frame(row)["action"] for row in range(2)]
    assert shades_of(run) == [[0, *(int(200 * a) for (a,) in own)] for own in actions]


def test_a_failure_that_does_not_happen_again_is_not_filmed(capsys):
    run = evaluate("Lamp-v0", "random", episodes=1, failure_videos=1, env_kwargs={"noisy": True})
    assert (shades_of(run), run.finished) == ([], True)
    assert "case 0 is not filmed" in capsys.readouterr().err


def test_only_the_first_failures_keep_their_actions_and_later_ones_are_played_again(capsys):
    run = evaluate(COUNTDOWN, "random", episodes=60, workers=2, out="run")
    failed = [episode["case"] for episode in run.episodes if not episode["success"]]
    assert sorted(int(path.stem) for path in run.path.glob("actions/*")) == failed[:20] != failed
    for path in run.path.glob("actions/*"):
        path.unlink()
    run = evaluate(COUNTDOWN, "random", episodes=60, failure_videos=1, out="run", resume=True)
    assert len(shades_of(run)) == 1
    assert "plays 1 of them again" in capsys.readouterr().err


LEAVES = st.integers() | st.floats() | st.text(max_size=3) | st.booleans()
LEAVES |= hnp.arrays(
    st.sampled_from(["f2", "f4", "f8", "i8", "u1", "?"]), st.sampled_from([1, (2, 2)])
)
ACTIONS = st.recursive(
    LEAVES | st.floats(width=32).map(np.float32),
    lambda part: (
        st.lists(part) | st.tuples(part) | st.dictionaries(st.sampled_from(["array", 1]), part)
    ),
    max_leaves=4,
)


@given(ACTIONS)
def test_an_action_is_replayed_with_its_values_and_types(action):
    (log := ActionLog()).add(action)
    (replay := Replay({0: log.content()})).reset(seed=0, info={})
    with np.printoptions(floatmode="unique"):
        assert repr(replay.act(None)) == repr(action)


def test_a_failed_grid_leaves_the_run_its_summary(monkeypatch, capsys):
    monkeypatch.setattr(videos, "_BORDER", "a_filter_that_this_ffmpeg_lacks")
    run = evaluate(COUNTDOWN, "random", episodes=2, videos=2)
    assert (run.summary["episodes"], len(list(run.path.rglob("*.gif")))) == (2, 2)
    assert "not joined" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["__init__", "fit", "act"])
@pytest.mark.parametrize(
    "command", [evaluate, train_agent, collect_demos], ids=lambda c: c.__name__
)
def test_sys_exit_is_no_success(command, method):
    quits = type("Quits", (Climber,), {method: lambda *_: sys.exit(0)})
    with pytest.raises(RunFailed, match=r"sys.exit\(\) was called \(test_honesty.py, line"):
        command(COUNTDOWN, quits, out="run", **{"episodes": 1} if command is collect_demos else {})


class Peeks(Climber):
    def __init__(self, observation_space, action_space, *, keywords=None, task=None):
        super().__init__(observation_space, action_space)
        self.keywords, self.task = keywords or {}, task

    def fit(self, data, on_progress):
        data.make_env(**self.keywords).unwrapped.reset(options=self.task and {"task_id": self.task})

    def act(self, observation):
        return self.action_space.sample()


@pytest.mark.parametrize(
    ("env", "peek", "marked"),
    [
        (BALL, {}, False),
        (BALL, {"keywords": {"split": "dev"}}, False),
        (BALL, {"keywords": {"split": "test"}}, True),
        (BALL, {"keywords": {"fold": 1}}, True),
        (BALL, {"task": "first"}, True),
        ("Lamp-v0", {}, False),
        ("Lamp-v0", {"keywords": {"split": "test"}}, True),
    ],
)
def test_a_fit_that_had_access_to_test_cases_is_marked(env, peek, marked):
    if "task" in peek:
        peek = {"task": gymnasium.make(env, split="test").unwrapped.list_cases()[0].name}
    options = {"agent_kwargs": peek, "env_kwargs": {"max_attempts": 1} if env == BALL else {}}
    trained = train_agent(env, Peeks, eval_episodes=1, out="trained", **options)
    assert trained.summary.get("seen_in_training", False) is marked
    for name, checkpoint in (("fitted", None), ("loaded", trained.path)):
        for _ in range(2):
            more = {"episodes": 10, "checkpoint": checkpoint, "out": name, "resume": True}
            run = evaluate(env, Peeks, **options, **more)
            assert (
                run.summary["seen_in_training"] is run.config["marks"]["seen_in_training"] is marked
            )


@pytest.mark.parametrize(
    ("episodes", "warning"), [(10, "cover 10 of its 25 templates"), (30, "weigh its"), (50, None)]
)
def test_a_sample_that_misrepresents_its_split_gets_a_warning(capsys, episodes, warning):
    evaluate(BALL, "sweep", episodes=episodes, env_kwargs={"max_attempts": 1})
    said = capsys.readouterr().err
    assert (warning in said and "a multiple of 25" in said) if warning else "Warning" not in said


@pytest.mark.parametrize("keywords", [{}, {"max_episode_steps": -1}])
def test_a_dev_evaluation_ends_on_an_env_with_no_time_limit(monkeypatch, capsys, keywords):
    class Endless(Countdown):
        def step(self, action):
            return 1, -1.0, False, False, {}

    monkeypatch.setitem(gymnasium.registry, "Endless-v0", EnvSpec("Endless-v0", Endless))
    monkeypatch.setattr(validation, "_MAX_STEPS", 50)
    run = train_agent("Endless-v0", Climber, out="run", env_kwargs=keywords)
    assert [(e["steps"], e["outcome"]) for e in run.episodes] == [(50, "time_limit")] * 3
    assert "max_episode_steps" in capsys.readouterr().err
    limited = {"env_kwargs": {"max_episode_steps": 60}, "eval_episodes": 5}
    assert [
        e["steps"] for e in train_agent("Endless-v0", Climber, out="60", **limited).episodes
    ] == [60] * 5
