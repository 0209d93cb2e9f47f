"""physzoo eval"""

import sys

from runners.cli import report_errors, run_command
from runners.flags import read_request
from runners.plan.request import EvalRequest

TO_CONTINUE = "To continue, run the same command with --resume and --out naming its folder."


def main() -> int:
    request = read_request(EvalRequest)
    from runners.evaluation.evaluator import run_evaluation
    from runners.reporting.printout import print_summary

    print_summary(run := run_evaluation(request))
    if status := report_errors(run.summary):
        print(f"To play them again, add --retry-errors --out {run.path}", file=sys.stderr)
    return status


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
