"""Tables as CSV, Markdown and LaTeX, and RRLfD's logs. A user's text stays text in each."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from runners.reporting.tables import Table

_FORMULA = tuple("=+-@")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"±": r"$\pm$", "°": r"$^\circ$", "*": "{*}"} | {each: f"\\{each}" for each in "&%$#_{}"}


def as_csv(frame: pd.DataFrame) -> str:
    def inert(cell: Any) -> Any:
        """Quotes text that a spreadsheet would run as a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell

    frame = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(inert)
    return str(frame.rename(columns=inert).to_csv(index=False, lineterminator="\n"))


def as_markdown(tables: Sequence[Table], cautions: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))

    parts = []
    for table in tables:
        rows = [
            [escaped(cell) for cell in row] for row in (table.headings(": "), *table.texts.values)
        ]
        rows.insert(1, ["---"] * len(rows[0]))
        parts += [escaped(table.caption), "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return (
        "\n\n".join([*parts, "\n".join(f"- {escaped(text)}" for text in cautions)]).strip() + "\n"
    )


def as_latex(tables: Sequence[Table], cautions: Sequence[str]) -> str:
    """For the booktabs package. The cautions are set under the first table, where a reader sees them."""

    def escaped(text: str) -> str:
        text = "".join(_LATEX.get(character, character) for character in text)
        return re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)  # a minus, and not a hyphen

    def spanning(spans: Sequence[tuple[str, int]]) -> list[str]:
        cells = [rf"\multicolumn{{{count}}}{{c}}{{{escaped(text)}}}" for text, count in spans]
        ends = list(itertools.accumulate(count for _, count in spans))
        rules = [rf"\cmidrule(lr){{{last + 1}-{end}}}" for last, end in itertools.pairwise(ends)]
        return [" & ".join(cells) + r" \\", " ".join(rules)] if spans else []

    lines = []
    for table in tables:
        header, *rows = (
            " & ".join(map(escaped, row)) + r" \\"
            for row in (table.texts.columns, *table.texts.values)
        )
        lines += [
            f"% {table.caption}",
            rf"\begin{{tabular}}{{l{'r' * (table.texts.shape[1] - 1)}}}",
        ]
        lines += [
            r"\toprule",
            *spanning(table.spans),
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            "",
        ]
        if table is tables[0]:
            lines += [rf"{{\footnotesize {escaped(text)}\par}}" for text in cautions]
    return "\n".join(lines).strip() + "\n"


def rrlfd_logs(episodes: pd.DataFrame) -> dict[str, str]:
    """The contents of RRLfD's three log files, by the end of each file's name."""
    solved = episodes["success"].eq(True)
    verdicts = solved.map({True: "success", False: "failure"})
    reasons = {"success": "", "terminated": "", "time_limit": ": time limit "}
    lines = [
        f"{number}: {verdict}{reasons.get(outcome, ': ' + ' '.join(str(outcome).split()))}"
        for number, (verdict, outcome) in enumerate(zip(verdicts, episodes["outcome"], strict=True))
    ]
    lines.append(f"Done; Success rate {solved.sum()} / {len(solved)} ({100 * solved.mean():.4f}%)")
    files = {"_log": lines, "_success": verdicts, "_lengths": episodes["steps"].astype(int)}
    return {f"{name}.txt": "".join(f"{line}\n" for line in own) for name, own in files.items()}
