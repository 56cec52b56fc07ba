import ast
import sys

import numpy as np
import pytest

from benchmarks.families import left_out
from benchmarks.measures import SCORED, Take
from benchmarks.publish import __main__ as command
from benchmarks.publish.cache import UnavailableError, once
from benchmarks.publish.pages import marked_tables, rewrite
from benchmarks.rigging import ROOT
from benchmarks.tables import markdown

PAGE = "# A\n\n<!-- table: a.one -->\nold\n<!-- end -->\n\nKept, at 3°.\n\n<!-- table: a.two -->\n<!-- end -->\n"
needs_locks = pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks run on Linux and macOS")


@pytest.fixture
def page(tmp_path):
    (tmp_path / "README.md").write_text(PAGE, encoding="utf-8")
    return tmp_path / "README.md"


def test_only_the_named_table_is_rewritten(page):
    for table in ("| first |", r"| \1 |"):
        rewrite(page, "a.one", table)
    assert page.read_text(encoding="utf-8") == PAGE.replace("old\n", "\n| \\1 |\n\n")
    assert marked_tables(page.parent) == {"a.one": page, "a.two": page}
    assert list(page.parent.iterdir()) == [page]


def test_a_table_without_its_end_never_swallows_the_text(page):
    page.write_text(broken := PAGE.replace("<!-- end -->\n", "", 1), encoding="utf-8")
    with pytest.raises(ValueError, match="lacks its"):
        marked_tables(page.parent)
    with pytest.raises(ValueError, match="no longer marks"):
        rewrite(page, "a.one", "new")
    assert page.read_text(encoding="utf-8") == broken


def test_every_table_is_marked_once_and_every_mark_is_measured():
    measured = {
        f"{file.stem}.{node.name}"
        for file in (ROOT / "benchmarks/publish").glob("*.py")
        for node in ast.parse(file.read_text(encoding="utf-8")).body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
        if [ast.unparse(each.annotation) for each in node.args.args] == ["Bench"]
    }
    assert measured == set(marked_tables(ROOT))


def test_a_table_that_fails_keeps_its_figures_and_stops_no_other(page, monkeypatch, capsys):
    text = PAGE.replace("a.one", "video.real").replace("a.two", "video.moving_camera")
    page.write_text(text, encoding="utf-8")
    monkeypatch.setattr(command, "ROOT", page.parent)
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", ["publish", "--data", str(page.parent / "absent"), "--trial"])
    assert command.main() == 1
    said = capsys.readouterr().out
    assert "video.real: FAILED" in said and "| Still | 0.00 | No |" in said
    assert page.read_text(encoding="utf-8") == text


@needs_locks
def test_a_folder_is_made_again_only_if_its_recipe_changed_or_it_was_cut_short(tmp_path):
    made = []

    def make(folder):
        made.append(list(folder.iterdir()))
        (folder / "file").touch()
        if len(made) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        once(tmp_path / "suite", make, 1)
    for recipe in (1, 1, 2, 2):
        once(tmp_path / "suite", make, recipe)
    assert made == [[], [], []]
    (tmp_path / "own").mkdir()
    with pytest.raises(UnavailableError, match="not made by this command"):
        once(tmp_path / "own", make)


def test_leaving_a_family_out_takes_away_its_pull_on_the_mean():
    def take(character, offset):
        truth = {"character": character, "joint_names": SCORED, "positions": np.zeros((1, 12, 3)), "mm_per_unit": 1.0}
        truth["rotations"] = np.tile([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]], (1, 12, 1, 1))
        return Take(truth, {"joint_names": SCORED, "positions": np.tile([offset, 0.0, 0], (1, 12, 1))})

    # The joints lie at the mean of three families. Without the first they would lie among the others, 30 mm from it.
    takes = [take("grace", 20), take("wes", 20), take("geno", -10), take("ozz_arnaud", -10)]
    assert [each.distances(SCORED).mean() for each in left_out(takes)] == pytest.approx([30, 30, 15, 15])


def test_cells():
    rows = {"a": {"n": 1200, "mm": 2.0, "note": "x"}, "b": {"mm": -0.01, "n": float("nan")}}
    assert markdown("", rows).splitlines()[2:] == ["| a | 1,200 | 2.0 | x |", "| b |  | 0.0 |  |"]
