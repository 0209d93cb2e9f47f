"""What `physzoo show` draws, and where it saves that."""

import io
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
from PIL import Image

from envs.benchmark import Benchmark, Drawable
from envs.core.errors import UserError, check_integer, unknown
from envs.core.progress import notify
from envs.core.storage import user_path, write_bytes
from envs.phyre import load_task
from envs.phyre.data import catalog
from runners.media.videos import render
from runners.plan.cases import ENDLESS, MAX_NAME, derive_seed
from runners.plan.folds import choose
from runners.plan.recipes import EnvRecipe
from runners.reporting.restored_run import RestoredRun, case_of
from runners.rollout.actions import Replay, actions_file
from runners.store.reader import Episode, Run, read_episodes
from runners.store.transcripts import transcript_file

_TASK = re.compile(r"\d+:.*|.*\.json", re.IGNORECASE)


def show(
    what: str,
    case: str | None,
    fold: int | None,
    repeat: int,
    env_kwargs: Mapping[str, Any],
    env: str | None,
    agent: str | None,
    agent_kwargs: Mapping[str, Any],
    checkpoint: Path | None,
    out: Path | None,
) -> Path:
    """The parameters are the command's flags. Returns where the picture is."""
    if out is not None:
        _check_new(out := user_path(out))
    of_the_agent = {"agent": agent, "agent-kwargs": agent_kwargs or None, "checkpoint": checkpoint}
    if user_path(what).is_dir():
        episode = _episode(run := Run(what), case, fold, repeat)
        restored = RestoredRun(run, env, agent, checkpoint, env_kwargs, agent_kwargs)
        picture = _of_episode(run, restored, episode)
        name = f"{run.path.absolute().name}-{case_of(episode).file_stem}"
    elif _TASK.fullmatch(what):
        _refuse("a task", case=case, fold=fold, repeat=repeat, **of_the_agent)
        picture, name = _of_task(what, env, env_kwargs)
    elif ":" not in what and what not in gymnasium.registry:
        raise UserError(f"There is no run at {what}. {unknown('env', what, gymnasium.registry)}")
    else:
        _refuse("an env", repeat=repeat, env=env, **of_the_agent)
        picture, name = _of_env(what, case, fold, env_kwargs), "-".join(filter(None, (what, case)))
    out = out or _unused_name(name)
    out.parent.mkdir(parents=True, exist_ok=True)
    _check_new(out)
    write_bytes(out, picture)
    return out


def _episode(run: Run, case: str | None, fold: int | None, repeat: int) -> Episode:
    if run.config["kind"] != "eval":
        raise UserError(f"{run.path} is no evaluation. Name the --out of `physzoo eval`.")
    played = [
        episode
        for _, episode in read_episodes(run.path)
        if episode["repeat"] == repeat and fold in (None, episode["fold"])
    ]
    if not played:
        raise UserError(f"{run.path} has no such episode. Check --fold and --repeat.")
    if case is None:
        found = [next((each for each in played if each["success"] is False), played[0])]
    elif not (found := [each for each in played if str(each["case"]) == case]):
        raise unknown(f"case in {run.path}:", case, (each["case"] for each in played))
    where = f" of fold {found[0]['fold']}" * (found[0]["fold"] is not None)
    notify(f"Case {found[0]['case']!r}{where} ended in {found[0]['outcome']!r}.")
    return found[0]


def _of_episode(run: Run, restored: RestoredRun, episode: Episode) -> bytes:
    """The env's own picture of the episode, or else a failure's last frame, or else the first frame."""
    case = case_of(episode)
    if (transcript := run.path / transcript_file(case)).exists():
        notify(f"Its transcript is {transcript}")
    if drawing := restored.drawing(episode):
        return drawing
    with restored.env_at(episode, filmed=True) as env:
        if (stored := run.path / actions_file(case)).exists() and not run.config.get("wrappers"):
            (replay := Replay({0: stored.read_bytes()})).reset(seed=0, info={})
            for _ in range(episode["steps"]):
                env.step(replay.act(None))
            notify("The picture is its last frame, from replaying its actions.")
        else:
            notify("The picture is its first frame, since its actions cannot be replayed.")
        return _frame(env)


def _of_task(source: str, env: str | None, env_kwargs: Mapping[str, Any]) -> tuple[bytes, str]:
    task = load_task(source)
    official = catalog.is_official(task) and catalog.tier_of(task.id) == "two_balls"
    two = official or (task.solutions and all(len(action) > 3 for action in task.solutions))
    env = env or ("phyre/TwoBallsWithin-v0" if two else "phyre/BallWithin-v0")
    return _of_env(env, task.id, None, {**env_kwargs, "tasks": task}), task.id


def _of_env(env_id: str, case: str | None, fold: int | None, kwargs: Mapping[str, Any]) -> bytes:
    """A picture of one of the cases that an evaluation with the default seed would play."""
    recipe = EnvRecipe.named(env_id).with_kwargs(**kwargs)
    chosen = {
        "fold": choose(recipe, "fold", fold, 0),
        "split": choose(recipe, "split", None, "test"),
    }
    recipe = recipe.with_kwargs(
        **{key: value for key, value in chosen.items() if value is not None}
    )
    with recipe.make(filmed=True) as env:
        if isinstance(core := env.unwrapped, Benchmark):
            listed = {each.name: each.options for each in core.list_cases()}
            if (name := case or next(iter(listed))) not in listed:
                raise unknown("case in this fold and split:", name, listed)
            env.reset(seed=derive_seed("eval", 0, chosen["fold"], name, 0), options=listed[name])
        else:
            number = int(case) if case and case.isdecimal() else case or 0
            check_integer("Here --case", number, 0, ENDLESS)
            env.reset(seed=derive_seed("eval", 0, chosen["fold"], 0, offset=int(number)))
        picture = core.draw_episode("", None) if isinstance(core, Drawable) else _frame(env)
    return picture


def _frame(env: gymnasium.Env) -> bytes:
    Image.fromarray(render(env).astype("uint8")).save(content := io.BytesIO(), "png")
    return content.getvalue()


def _refuse(subject: str, **flags: Any) -> None:
    for name, value in flags.items():
        if value is not None and (name, value) != ("repeat", 0):
            raise UserError(f"--{name} has no use with {subject}. Leave it out.")


def _check_new(out: Path) -> None:
    if out.suffix.lower() != ".png":
        raise UserError(f"The picture is a PNG. Give --out a name that ends in .png, not {out}.")
    if out.exists() or out.is_symlink():
        raise UserError(f"{out} exists. Choose a new file with --out.")


def _unused_name(name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[-MAX_NAME:].strip("-_") or "picture"
    paths = (Path(f"{stem}{f'-{copy}' * (copy > 1)}.png") for copy in itertools.count(1))
    return next(path for path in paths if not (path.exists() or path.is_symlink()))
