"""The results page, and how the benchmarks write it."""

import importlib
import pkgutil
import re
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

import benchmarks
from benchmarks import intervals, phyre_rankers, results, show_figure
from benchmarks.commands import checked
from benchmarks.results import MANUAL, MARKER, Table, mean_of, span

# The headers of the tables that describe methods, and hold no measurement.
DESCRIPTIONS = {"| Tasks | Cameras | Demonstrations |", "| Section | Scripts | What they need |"}

SCORES = Table("scores", ("Agent", "Task", "Score", "Minutes"), keys=2)
PAGE = """\
# Title

<!-- table: scores -->
| Agent | Task | Score | Minutes |
|---|---|---|---|
| a | Pick | 1 ± 2 | 3 |
| a | Push | 4 | |

Prose.

<!-- table: rates -->
| Task | Rate | Steps |
|---|---|---|
| Pick | 80 | 5 |
| Mean | 80.0 | |
"""


@pytest.fixture
def page(tmp_path, monkeypatch):
    """Stands in for the manual."""
    path = tmp_path.resolve() / "results.md"
    path.write_text(PAGE, "utf-8")
    monkeypatch.setattr(results, "MANUAL", path)
    monkeypatch.delenv("PHYSZOO_RESULTS_PAGE", raising=False)
    return path


def declared_tables():
    names = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    modules = [importlib.import_module(f"benchmarks.{name}") for name in names]
    return {each for module in modules for each in vars(module).values() if isinstance(each, Table)}


def test_every_table_of_measurements_is_declared_by_a_script_and_the_reverse():
    found = re.findall(r"^(.*)\n(\|.*)\n\|---", MANUAL.read_text("utf-8"), re.MULTILINE)
    on_the_page = [(marker, header) for marker, header in found if header not in DESCRIPTIONS]
    declared = [
        (MARKER.format(table.name), f"| {' | '.join(table.columns)} |")
        for table in declared_tables()
    ]
    assert sorted(on_the_page) == sorted(declared)
    assert len(dict(declared)) == len(declared)


def test_writing_the_manuals_own_rows_changes_nothing(page):
    """So each row has all its cells and keys of its own, and each mean is that of its column."""
    page.write_bytes(MANUAL.read_bytes())
    for table in declared_tables():
        rows = table.rows()[: -1 if table.averaged else None]
        assert rows, table.name
        assert len({tuple(row[: table.keys]) for row in rows}) == len(rows), table.name
        for row in rows:
            table.write(*row)
    assert page.read_text("utf-8") == MANUAL.read_text("utf-8")


def test_the_page_names_every_script_that_writes_to_it():
    text = MANUAL.read_text("utf-8")
    for script in (MANUAL.parents[1] / "benchmarks").glob("*.py"):
        if re.search(r"\b[A-Z_]+\.write(_cells)?\(", script.read_text("utf-8")):
            assert f"`{script.stem}`" in text


def test_a_write_changes_only_its_own_row_and_prints_it(page, capsys):
    SCORES.write("a", "Push", 9, 0)
    assert page.read_text("utf-8") == PAGE.replace("| a | Push | 4 | |", "| a | Push | 9 | 0 |")
    assert "| a | Push | 9 | 0 |" in capsys.readouterr().out
    assert list(page.parent.iterdir()) == [page]


def test_cells_that_were_not_measured_are_kept_and_a_new_row_goes_last(page):
    SCORES.write_cells("a", "Pick", cells={"Minutes": 7})
    SCORES.write("b", "Pick", None, 8)
    assert SCORES.rows() == [
        ["a", "Pick", "1 ± 2", "7"],
        ["a", "Push", "4", ""],
        ["b", "Pick", "", "8"],
    ]


def test_a_mean_follows_its_rows(page):
    table = Table("rates", ("Task", "Rate", "Steps"), averaged=("Rate",))
    table.write("Push", 91, 6)
    assert table.rows() == [["Pick", "80", "5"], ["Push", "91", "6"], ["Mean", "85.5", ""]]
    table.write("Bowl", None, 7)
    assert table.rows()[-1] == ["Mean", "", ""]


def test_a_smaller_run_is_written_only_to_a_copy(page, capsys, monkeypatch):
    monkeypatch.setenv("PHYSZOO_RESULTS_PAGE", str(page.parent / "sub" / ".." / page.name))
    SCORES.write("a", "Push", 9, 9, full_size=False)
    assert "not written): | a | Push | 9 | 9 |" in capsys.readouterr().out

    (copy := page.with_name("copy.md")).write_text(PAGE, "utf-8")
    monkeypatch.setenv("PHYSZOO_RESULTS_PAGE", str(copy))
    SCORES.write("a", "Push", 9, 9, full_size=False)
    assert "| a | Push | 9 | 9 |" in copy.read_text("utf-8")
    assert page.read_text("utf-8") == PAGE


def test_a_table_that_the_page_lacks_is_refused_after_its_row_is_printed(page, capsys):
    with pytest.raises(LookupError, match="<!-- table: scores -->"):
        Table("scores", ("Agent", "Task", "Return", "Minutes")).write("a", "Pick", 5, 6)
    assert "| a | Pick | 5 | 6 |" in capsys.readouterr().out
    with pytest.raises(ValueError, match="4 columns"):
        SCORES.write("a", "Pick", 5)
    assert page.read_text("utf-8") == PAGE


def test_writers_side_by_side_lose_no_row(page):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda task: SCORES.write("b", task, 1, 1), range(20)))
    assert len(SCORES.rows()) == 22


def test_ranges_and_means():
    assert span([38.2, 33.9, 35], ".0f") == "34 to 38"
    assert span([5.91, 5.93], ".1f") == "5.9"
    assert mean_of(["79", "55", "96", "91"]) == "80.3"


def test_a_script_at_a_smaller_size_leaves_the_manual_alone(page, capsys):
    page.write_bytes(MANUAL.read_bytes())
    intervals.main(trials=1)
    assert "not written" in capsys.readouterr().out
    assert page.read_bytes() == MANUAL.read_bytes()


def test_fewer_folds_and_resumed_folds_do_not_pass_for_the_published_ones(
    page, monkeypatch, tmp_path
):
    def evaluated(env, agent, out, fold, **options):
        out.mkdir(parents=True, exist_ok=True)
        return Mock(summary={"auccess": fold / 10})

    monkeypatch.setattr(phyre_rankers, "evaluated", evaluated)
    monkeypatch.setattr(phyre_rankers, "checkpoint_of", lambda *_: None)
    page.write_bytes(MANUAL.read_bytes())
    only, seconds = ("ranker-TwoBallsWithin-paper",), phyre_rankers.SECONDS.rows()
    phyre_rankers.main(only, folds=2, workers=1, out=tmp_path)
    assert page.read_bytes() == MANUAL.read_bytes()

    phyre_rankers.main(only, workers=1, out=tmp_path)
    scores = [row[:4] for row in phyre_rankers.PAPER.rows()]
    assert ["`ranker`", "Two balls within", "0-2", "10.0 ± 10.0"] in scores
    assert ["Two balls within", "0.0, 10.0, 20.0"] in phyre_rankers.BY_FOLD.rows()
    assert phyre_rankers.SECONDS.rows() == seconds


def test_a_run_with_crashed_episodes_gives_no_score():
    with pytest.raises(RuntimeError, match="Episodes failed in somewhere"):
        checked(Mock(path="somewhere", summary={"outcomes": {"success": 9, "error": 1}}))


def test_no_picture_is_saved_if_none_was_drawn(page, monkeypatch):
    monkeypatch.setattr(show_figure, "evaluate", Mock(return_value=Mock(episodes=[{}])))
    monkeypatch.setattr(show_figure, "RestoredRun", Mock(return_value=Mock(drawing=lambda _: None)))
    with pytest.raises(RuntimeError, match="drew no picture"):
        show_figure.main()
    assert list(page.parent.iterdir()) == [page]
