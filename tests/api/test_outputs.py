"""No writer replaces what a person made or changed."""

import errno
import json
import os
import shutil
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import cutline
from cutline.io.writing.spreadsheet import plain_workbook
from tests.api.live_samples import decided, live
from tests.samples import binormal_rows

COLUMNS = {"label": "label", "score": "score"}
ROWS = pl.DataFrame(binormal_rows(100, 900))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its folder does not exist yet when the report inside it is asked for."""
    folder = tmp_path_factory.mktemp("outputs") / "run"
    cutline.train(ROWS, label="label", out=folder, output=folder / "summary.md")
    return folder


@pytest.fixture(
    params=[
        *(
            "check .md",
            "check .html",
            "check .json",
            "check .xlsx",
            "check .xml",
            "review .csv",
            "review .xlsx",
        ),
        *("predict .csv", "predict .xlsx", "predict .parquet"),
    ]
)
def writer(request, run, tmp_path):
    """A file that a command wrote, and a function that writes it again from other rows."""
    command, ending = request.param.split()
    path = tmp_path / f"out{ending}"

    def write(rows=ROWS[1::2]):
        if command == "predict":
            return cutline.predict(run, rows, output=path)
        policy = {"min_recall": 0.5} if ending == ".xml" else {}  # which holds only what is judged
        return getattr(cutline, command)(rows, **COLUMNS, **policy, threshold=1, output=path)

    write(ROWS[::2])
    return path, write


def edit(path):
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book.create_sheet("notes")["A1"] = "ask the branch"
        book.save(path)
    elif path.suffix == ".parquet":
        pl.read_parquet(path).with_columns(flagged=0).write_parquet(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"note": "agreed"}))
    else:
        start, _, end = path.read_bytes().rpartition(b"0.")
        path.write_bytes(start + b"9." + end)


def assert_kept(path, write):
    before = path.read_bytes()
    with pytest.raises(cutline.InputError, match="not be overwritten"):
        write()
    assert path.read_bytes() == before


def test_an_unchanged_output_is_replaced_and_a_changed_one_is_not(writer):
    path, write = writer
    before = path.read_bytes()
    write()
    assert path.read_bytes() != before
    edit(path)
    assert_kept(path, lambda: write(ROWS))


def test_a_saved_decision_is_replaced_only_by_its_own_command(tmp_path):
    saved, weeks = decided(min_recall=0.8), live([0.87] * 2)
    card, new, state = (tmp_path / f"{name}.json" for name in ("card", "new", "state"))
    saved.save(card)
    watched = cutline.monitor(saved, weeks, update=new, output=state)
    for path in (card, new):
        assert_kept(path, lambda path=path: cutline.monitor(saved, "never read.csv", output=path))
        assert_kept(path, lambda path=path: watched.save(path))
        assert_kept(path, lambda path=path: cutline.show(state, output=path))
    assert_kept(new, lambda: saved.save(new))
    assert_kept(card, lambda: cutline.plan(saved, output=card))
    cutline.show(saved, output=[card, state])
    assert cutline.show(state).command == "check"


def test_a_file_of_someone_else_is_kept_and_an_empty_one_is_filled(writer):
    path, write = writer
    path.write_text("my own notes")
    assert_kept(path, write)
    path.write_text("")
    write()
    assert path.stat().st_size


def test_a_file_system_with_whole_seconds_still_lets_a_job_run_again(writer, monkeypatch):
    path, write = writer
    utime = os.utime
    monkeypatch.setattr(os, "utime", lambda file, **_: utime(file, (1e9, 1e9)))
    os.utime(path)
    write()
    if path.suffix == ".csv":
        pl.read_csv(path).with_columns(note=pl.lit("seen")).write_csv(path)
        os.utime(path)
        assert_kept(path, write)


def test_an_edit_that_came_out_of_an_archive_is_kept(writer):
    path, write = writer
    edit(path)
    os.utime(path, (1e9, 1e9))
    assert_kept(path, write)


@pytest.mark.parametrize("name", ["report.md", "report.html", "report.json"])
def test_a_report_that_git_checked_out_on_windows_is_replaced(tmp_path, name):
    path = tmp_path / name
    cutline.check(ROWS, **COLUMNS, output=path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    cutline.check(ROWS[::2], **COLUMNS, output=path)
    assert b"\r" not in path.read_bytes()


@pytest.mark.parametrize("ending", [".md", ".html"])
def test_a_page_without_a_checksum_is_copied_and_then_replaced(tmp_path, ending):
    path, write = tmp_path / f"a{ending}", lambda: cutline.check(ROWS, **COLUMNS, output=path)
    write()
    bare = path.read_bytes().rstrip().rpartition(b"\n")[0]
    path.write_bytes(bare + b"\nAgreed with the branch.")
    assert_kept(path, write)
    path.write_bytes(bare)
    with pytest.warns(UserWarning, match=f"kept as .*a.old{ending}"):
        write()
    write()
    assert (tmp_path / f"a.old{ending}").read_bytes() == bare != path.read_bytes()
    path.write_bytes(bare)
    assert_kept(path, write)


def test_a_copy_is_replaced(writer):
    """A CSV file can show that it is unchanged only by holding the new rows."""
    path, write = writer
    content, is_csv = path.read_bytes(), path.suffix == ".csv"
    path.write_bytes(content.replace(b"\r", b"").replace(b"\n", b"\r\n") if is_csv else content)
    write(ROWS[::2] if is_csv else ROWS)
    assert (path.read_bytes() == content) == is_csv


def test_parquet_without_a_checksum_is_replaced_by_the_same_rows(run, tmp_path):
    cutline.predict(run, ROWS).write_parquet(path := tmp_path / "a.parquet")
    assert_kept(path, lambda: cutline.predict(run, ROWS[::2], output=path))
    assert cutline.predict(run, ROWS, output=path).equals(pl.read_parquet(path))


def test_predict_keeps_a_filled_sheet(run, tmp_path):
    cutline.review(ROWS, **COLUMNS, output=(sheet := tmp_path / "sheet.xlsx"))
    book = openpyxl.load_workbook(sheet)
    book.active["E2"] = "1"
    book.save(sheet)
    assert_kept(sheet, lambda: cutline.predict(run, ROWS, output=sheet))


@pytest.mark.parametrize("name", ["model.json", "xgboost.json", "report.json", "report.html"])
def test_no_report_takes_the_place_of_a_run_s_file(run, tmp_path, name):
    with pytest.raises(cutline.InputError, match="belongs to a run"):
        cutline.train(ROWS, label="label", out=tmp_path, output=tmp_path / name)
    assert not list(tmp_path.iterdir())
    if (run / name).exists():
        assert_kept(run / name, lambda: cutline.check(ROWS, **COLUMNS, output=run / name))


def test_a_folder_can_be_filled_after_a_kill(run, tmp_path):
    shutil.copytree(run, tmp_path / ".cutline-0123456789ab.tmp")
    cutline.train(ROWS, label="label", out=tmp_path)
    assert {one.name for one in tmp_path.iterdir()} == {one.name for one in run.iterdir()} - {"summary.md"}


def test_an_interrupted_move_leaves_the_folder_empty(tmp_path, monkeypatch):
    rename = Path.rename

    def once(path, target):
        if any(tmp_path.glob("[!.]*")):
            raise KeyboardInterrupt
        rename(path, target)

    monkeypatch.setattr(Path, "rename", once)
    with pytest.raises(KeyboardInterrupt):
        cutline.demo(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def fill_the_disk(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: monkeypatch.setattr(os, "fsync", fail)


def test_a_full_disk_keeps_the_old_file(writer, fill_the_disk):
    path, write = writer
    before = path.read_bytes()
    fill_the_disk()
    with pytest.raises(cutline.InputError, match=f"{path.name} cannot be written: the disk is full"):
        write()
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_full_disk_leaves_no_folder(tmp_path, fill_the_disk):
    fill_the_disk()
    for write in (cutline.demo, lambda out: cutline.train(ROWS, label="label", out=out)):
        with pytest.raises(cutline.InputError, match="/new cannot be written: the disk is full"):
            write(tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "kept"), [("x" * 40_000, 32_767), ("😀" * 20_000, 16_383)], ids=["x", "emoji"]
)
def test_a_cell_too_long_for_excel_is_said(run, tmp_path, text, kept):
    rows = ROWS[90:110].with_columns(memo=pl.Series(["short", text, *["short"] * 18]))
    with pytest.warns(UserWarning, match='1 cell of column "memo" is cut short.*row 3'):
        cutline.predict(run, rows, output=tmp_path / "scored.xlsx")
    assert openpyxl.load_workbook(tmp_path / "scored.xlsx").active["C3"].value == text[:kept]
    with pytest.warns(UserWarning, match='"memo" is cut short'):
        cutline.review(rows, **COLUMNS, threshold=1, output=tmp_path / "sheet.xlsx")


def test_columns_that_excel_cannot_hold_are_refused():
    with pytest.raises(cutline.InputError, match="16,384 columns"):
        plain_workbook((str(place), []) for place in range(16_385))


def test_a_name_that_starts_with_a_tilde_is_no_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cutline.init("~$policy.toml")
    cutline.review(ROWS, **COLUMNS, output=["~$book.xlsx", "~$report.json"])
    cutline.show("~$report.json")
    cutline.predict(shutil.copytree(run, "~$run"), ROWS, output="~$rows.csv")
    assert len(list(tmp_path.glob("~$*"))) == 5
