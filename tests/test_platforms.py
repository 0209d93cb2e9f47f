"""What differs on Windows and macOS, as far as any machine can test it."""

import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import mujoco
import pytest

from agents.checkpoints import PRETRAINED, Checkpoint
from envs import UserError

ROOT = Path(__file__).parents[1]
RESIDUAL = PRETRAINED / "residual" / "manip-Pick-v0"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a clone")
@pytest.mark.parametrize("path", [RESIDUAL / "base" / "config.json", ROOT / ".ci" / "run"])
def test_a_checkout_with_autocrlf_changes_no_line_ending(path):
    name = f"HEAD:{path.relative_to(ROOT).as_posix()}"
    git = ["git", "-c", "core.autocrlf=true", "cat-file", "--filters", name]
    content = subprocess.check_output(git, cwd=ROOT)
    assert b"\n" in content
    assert b"\r" not in content


def test_a_residual_opens_after_its_line_endings_were_converted():
    config = shutil.copytree(RESIDUAL, Path("copy")) / "base" / "config.json"
    config.write_bytes(config.read_bytes().replace(b"\n", b"\r\n"))
    assert Checkpoint("copy").digest == Checkpoint(RESIDUAL).digest
    config.write_bytes(config.read_bytes().replace(b'"frames": 1', b'"frames": 2'))
    with pytest.raises(UserError, match="altered"):
        Checkpoint("copy")


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_the_advice_on_gl_names_only_what_the_platform_has(platform, monkeypatch):
    def no_gl(*_):
        monkeypatch.setattr(sys, "platform", platform)
        raise RuntimeError("no context")

    monkeypatch.setattr(mujoco, "GLContext", no_gl, raising=False)
    with pytest.raises(UserError, match="renderer=cpu") as raised:
        gymnasium.make("manip/Pick-v0", obs_mode="pixels", renderer="gl").reset(seed=0)
    assert ("egl" in str(raised.value)) == (platform == "linux")
