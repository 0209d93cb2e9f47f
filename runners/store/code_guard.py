"""Keeps one run from holding the results of two programs, unless it is marked so."""

from envs.core.errors import UserError
from envs.core.progress import notify
from runners.plan.code import code_digests
from runners.plan.request import Request
from runners.store.reader import Run
from runners.store.writer import amend, has_results, mark, read_header


class CodeGuard:
    """Call it before any work, and again before a new process imports the user's files."""

    def __init__(self, run: Run, request: Request) -> None:
        self._run, self._request, self.has_looked = run, request, False

    def __call__(self) -> None:
        stored, now = read_header(self._run).get("code", {}), code_digests(self._request)
        edited = ", ".join(name for name in now if stored.get(name, now[name]) != now[name])
        if edited and (self.has_looked or has_results(self._run)):
            if not self._request.allow_code_change:
                raise UserError(
                    f"Cannot continue {self._run.path}: the code of {edited} was edited since it "
                    "began. Restore that and add --resume, or use another --out. To go on with the "
                    "new code, and mark the run, add --resume --allow-code-change."
                )
            notify(f"Warning: the code of {edited} was edited, so the run is marked code_changed.")
            mark(self._run, "code_changed")
        if now != stored:
            amend(self._run, {}, code=now)
        self.has_looked = True
