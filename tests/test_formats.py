"""What a release has stored must open in every later one, and damage must get a clear error."""

import contextlib
import copy
import gzip
import pickle
import shutil
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phyre
from agents.checkpoints import Checkpoint
from agents.demonstrations import Demonstrations
from agents.puzzle.rankers import labels
from agents.puzzle.rankers.scenes import label_split
from agents.soap import Soap
from agents.tensors import load_arrays
from envs import UserError
from envs.core.pickles import read_pickles
from envs.phyre import OutcomeTable, outcomes, standard_actions, tables
from runners import Run, evaluate
from runners.collection import collect
from runners.flags import parse_pairs
from runners.plan.folds import parse_folds
from runners.reporting.output import report
from runners.store import writer
from runners.training import train
from tests.runners.toys import results

V1 = Path(__file__).parent / "data" / "formats" / "v1"
PICK, BALL = "manip/Pick-v0", "phyre/BallWithin-v0"


def test_a_run_of_version_1_opens_whole(capsys):
    run = Run(V1 / "run")
    assert (run.config["agent"], run.summary["episodes"], run.finished) == ("bc", 2, True)
    assert run.episodes_frame()["steps"].sum() == len(run.steps_frame(range(2)))
    assert Run(V1 / "training").progress_frame()["step"].max() == 10
    report([run.path, V1 / "training"], (), "csv", Path("report"), False, 0)
    assert capsys.readouterr().out.splitlines()[1].startswith(f"bc,{PICK},,2,")


def test_a_checkpoint_of_version_1_plays_as_it_did():
    stored = Run(V1 / "run")
    again = evaluate(
        PICK,
        "bc",
        checkpoint=V1 / "training",
        episodes=2,
        log_steps=["action"],
        env_kwargs={"max_episode_steps": 5},
    )
    then, now = (np.stack(run.steps_frame(range(2))["action"]) for run in (stored, again))
    assert now == pytest.approx(then, abs=1e-3)


def test_demonstrations_of_version_1_open_here_and_in_minari():
    (ours,), (theirs,) = Demonstrations(V1 / "demos"), minari.MinariDataset(V1 / "demos" / "data")
    assert (ours.rewards[-1], ours.observations["pixels"].shape[1:]) == (1, (8, 8, 3))
    assert np.array_equal(ours.observations["pixels"], theirs.observations["pixels"])
    assert ours.seed == Run(V1 / "demos").episodes[-1]["seed"]


def test_an_outcome_table_of_version_1_opens(monkeypatch):
    monkeypatch.setattr(tables, "_root", lambda: V1 / "outcomes")
    ((version, tier),) = tables.stored_tables()
    row = OutcomeTable(tier, version).statuses("00000:000", 500)
    assert np.array_equal(row, outcomes("00000:000", standard_actions(500)))


def test_the_first_releases_table_is_still_the_engines_own(empty_tables, monkeypatch):
    shutil.copytree(V1 / "outcomes", empty_tables, dirs_exist_ok=True)
    monkeypatch.delattr(tables, "outcomes")
    assert len(OutcomeTable("ball").statuses("00000:000", 500)) == 500


def test_the_first_releases_labels_are_used_and_equal_new_ones(monkeypatch):
    def labels_in(home):
        monkeypatch.setenv("PHYSZOO_HOME", home)
        return label_split(env, lambda observation: None, 20, 1)[0].labels

    env = gymnasium.make(BALL, tasks="00000:000").unwrapped
    new = labels_in("empty")
    shutil.copytree(V1 / "labels", "old/phyre/labels")
    monkeypatch.delattr(labels, "outcomes")
    np.testing.assert_equal(labels_in("old"), new)


def test_an_interrupted_run_of_version_1_resumes():
    done = Run(shutil.copytree(V1 / "unfinished-run", "run")).episodes
    resumed = evaluate(BALL, "sweep", episodes=4, out="run", resume=True)
    assert resumed.episodes[:2] == done
    fresh = results(evaluate(BALL, "sweep", episodes=4))
    for episode in fresh[:2]:
        del episode["attempt_log"]  # which the first release did not store
    assert results(resumed) == fresh


def test_an_interrupted_training_of_version_1_resumes_with_its_optimiser(monkeypatch):
    last = Path(shutil.copytree(V1 / "unfinished-training", "run"), "checkpoints", "last")
    stored, found = load_arrays(last / "resume.safetensors"), []

    def step(self, original=Soap.step):
        first = self.param_groups[0]["params"][0]
        found.append(copy.deepcopy(self.state[first]))
        original(self)

    monkeypatch.setattr(Soap, "step", step)
    options = {"steps": 12, "eval_every": 6, "eval_episodes": 1, "workers": 1, "resume": True}
    options |= {"demos": V1 / "state-demos", "env_kwargs": {"max_episode_steps": 5}, "out": "run"}
    with pytest.raises(UserError, match="optimizer was 'soap' and is now 'adam'"):
        train(PICK, "bc", agent_kwargs={"width": 8, "optimizer": "adam"}, **options)
    assert train(PICK, "bc", agent_kwargs={"width": 8}, **options).summary["steps"] == 12
    assert [int(state["step"]) for state in found] == list(range(6, 12))
    for key in ("mean", "square", "basis0", "statistics1"):
        assert np.array_equal(found[0][key], stored[f"optimizer/head.0.weight/{key}"])


def test_an_interrupted_residual_of_version_1_resumes_with_the_settings_of_its_release():
    done = Run(shutil.copytree(V1 / "unfinished-residual", "run")).episodes
    settings = {"width": 4, "learning_starts": 4, "batch_size": 4, "buffer_size": 24}
    options = {"steps": 24, "eval_every": 12, "eval_episodes": 1, "workers": 1, "resume": True}
    options |= {"base": "scripted", "env_kwargs": {"max_episode_steps": 5}, "out": "run"}
    resumed = train(PICK, "residual", agent_kwargs=settings, **options)
    assert (resumed.summary["steps"], resumed.episodes[: len(done)]) == (24, done)
    then, now = (
        Checkpoint(Path(run, "checkpoints", "last")).config["agent_kwargs"]
        for run in (V1 / "unfinished-residual", "run")
    )
    assert {name: now[name] for name in then} == then


def test_an_interrupted_collection_of_version_1_resumes():
    shutil.copytree(V1 / "unfinished-demos", "resumed")
    for out in ("resumed", "fresh"):
        collect(PICK, "scripted", episodes=2, out=out, resume=True)
    for resumed, fresh in zip(Demonstrations("resumed"), Demonstrations("fresh"), strict=True):
        assert resumed.seed == fresh.seed
        assert resumed.actions[0] == pytest.approx(fresh.actions[0], abs=1e-3)


@pytest.mark.parametrize(("version", "warns"), [("0.1.0", False), ("0.2.0", True)])
def test_resuming_in_another_release_gives_a_warning(version, warns, monkeypatch, capsys):
    shutil.copytree(V1 / "unfinished-run", "run")
    monkeypatch.setattr(writer, "_version", lambda package: version)
    for expected in (warns, False):  # the second time, the run is finished
        evaluate(BALL, "sweep", episodes=4, out="run", resume=True)
        assert ("physzoo 0.1.0 began this run" in capsys.readouterr().err) == expected


def test_phyre_objects_that_the_first_release_pickled_still_work():
    loaded, action = pickle.loads((V1 / "phyre-objects.pickle").read_bytes()), [0.74, 0.57, 0.62]
    assert outcomes(loaded["task"], [action]) == loaded["rollout"].status == 1
    assert loaded["rollout"].images().shape[1:] == (256, 256, 3)
    assert loaded["evaluator"].get_auccess() == 1
    stored = loaded["simulation"].featurized_objects.features
    again = pickle.loads(pickle.dumps(loaded["simulator"]))
    for simulator in (
        loaded["simulator"],
        again,
        phyre.ActionSimulator([loaded["struct"]], "ball"),
    ):
        result = simulator.simulate_action(0, action, need_featurized_objects=True, stride=500)
        assert result.status.is_solved()
        assert result.featurized_objects.features == pytest.approx(stored, abs=1e-5)


@st.composite
def damaged(draw, content):
    """Cut short, or with a few bytes changed, dropped or doubled."""
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, max(len(content) - 1, 0)))
        new = draw(
            st.sampled_from([b"", b"0", b"-", b'"', b"[", b"e9", b"null", b"\xff"])
            | st.binary(max_size=2)
        )
        content = (
            content[:at] + new + content[at + draw(st.sampled_from([0, 1, 1, 4, len(content)])) :]
        )
    return content


def read_run(folder):
    report([folder], (), "latex", None, False, 0)


def read_demos(folder):
    list(Demonstrations(folder))


@pytest.mark.parametrize(
    ("sample", "name", "read"),
    [
        ("run", "run.json", read_run),
        ("run", "episodes.jsonl", read_run),
        ("training", "progress.jsonl", read_run),
        ("training", "checkpoints/best/config.json", Checkpoint),
        ("demos", "data/metadata.json", read_demos),
    ],
)
def test_a_damaged_file_opens_or_gets_a_clear_error(sample, name, read):
    folder = Path(shutil.copytree(V1 / sample, sample))

    @settings(max_examples=50)
    @given(damaged((folder / name).read_bytes()))
    def check(content):
        (folder / name).write_bytes(content)
        with contextlib.suppress(UserError):
            read(folder)

    check()
    (folder / name).write_bytes(b"\xff{\n")
    with pytest.raises(UserError):
        read(folder)


def test_old_mac_line_ends_are_not_taken_for_an_empty_run():
    log = Path(shutil.copytree(V1 / "run", "run")) / "episodes.jsonl"
    log.write_bytes(log.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(UserError, match="line ends"):
        Run("run").episodes_frame()


@pytest.mark.parametrize("protocol", [2, 5])
def test_damaged_pickles_open_or_get_a_clear_error(protocol):
    whole = pickle.dumps([{"actions": np.eye(2), "reward": np.float32(1), "name": "a"}], protocol)

    @settings(max_examples=150)
    @given(damaged(whole))
    def check(content):
        Path("file").write_bytes(content)
        Path("cache.gz").write_bytes(gzip.compress(content))
        with contextlib.suppress(UserError):
            list(read_pickles(Path("file")))
        with pytest.raises(UserError):
            tables.import_official("cache.gz")

    check()


@given(st.text('0123456789-, =[]{}"²٣ae.', max_size=12))
def test_any_text_for_a_flag_parses_or_gets_a_clear_error(text):
    with contextlib.suppress(UserError):
        assert all(0 <= fold <= 999 for fold in parse_folds(text))
    assert list(parse_pairs([[f"key={text}"]])) == ["key"]
