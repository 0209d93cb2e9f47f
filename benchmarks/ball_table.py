"""Simulates the 100,000 standard actions on every ball task, and packs each template's verdicts.

Run it again to resume: it skips the templates that are packed, and keeps the rows of an unfinished
one in the outcome table under $PHYSZOO_HOME.
"""

import numpy as np
import tyro

from envs.core.storage import write_bytes
from envs.phyre import OutcomeTable
from envs.phyre.data import ball_table, catalog
from envs.phyre.task import template_of


def main(threads: int = 1) -> None:
    """Packs the missing templates into envs/phyre/data/ball_verdicts. That takes about nine CPU hours.

    Args:
        threads: Number of threads that simulate actions.
    """
    table = OutcomeTable("ball")
    ball_table.FOLDER.mkdir(parents=True, exist_ok=True)
    for template in dict.fromkeys(map(template_of, catalog.task_ids("ball"))):
        if (path := ball_table.path_of(template)).exists():
            continue
        task_ids = ball_table.task_ids_of(template)
        table.build(task_ids, ball_table.ACTIONS, threads=threads)
        rows = {task_id: table.statuses(task_id, ball_table.ACTIONS) for task_id in task_ids}
        content = ball_table.pack(template, rows.values())
        if not all(np.array_equal(ball_table.unpack(content, key), rows[key]) for key in rows):
            raise RuntimeError(f"Template {template} does not unpack to its rows.")
        write_bytes(path, content)
        print(f"{template}: {len(content):,} bytes", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
