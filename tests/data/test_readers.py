import csv
import gzip
import io
import sys
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.core.errors import InputError
from cutline.data.formats.delimited import read_delimited
from cutline.data.headers import Request
from cutline.data.opening import open_table
from cutline.data.roles import Reading

CLEAN = "id,y,p\n010,1,0.9\n10,0,0.25\n"
CHINESE = "地区,y,p,备注\n华北地区,1,0.9,客户投诉交易未经授权\n华南地区,0,0.25,正常交易没有问题\n"
FRAME = pl.DataFrame({"y": [1, 0], "p": [0.9, 0.25]})


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=("y", "p"), all_columns=True, **reading):
        path = tmp_path / "scores.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(path, wanted, Reading(**reading), all_columns=all_columns)

    return read


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


SAME_ROWS = {
    "clean": (CLEAN, [2, 3]),
    "tabs": (CLEAN.replace(",", "\t"), [2, 3]),
    "pipes": (CLEAN.replace(",", " | "), [2, 3]),
    "german": (CLEAN.replace(",", ";").replace(".", ","), [2, 3]),
    "declared": ("sep=^\n" + CLEAN.replace(",", "^"), [2, 3]),
    "windows": (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), [2, 3]),
    "old mac": (CLEAN.replace("\n", "\r"), [2, 3]),
    "utf-16": (CLEAN.encode("utf-16"), [2, 3]),
    "utf-16 unmarked": (CLEAN.encode("utf-16-le"), [2, 3]),
    "gbk": (CHINESE.encode("gbk"), [2, 3]),
    "gzip": (gzip.compress(CLEAN.encode()), [2, 3]),
    "titles": ('"Scores;\nMarch"\nlabel,y\n\n' + CLEAN, [5, 6]),
    "blank rows": ("id, Y ,P\n\n010,1,0.9\n,,\n  \n10,0,0.25\n\n\n", [3, 6]),
    "spare separators": ("id,y,p\n010,1,0.9,\n10,0,0.25,\n", [2, 3]),
    "stray quotes": ('id,y,p\n5" disk,1,0.9\n3" disk,0,0.25\n', [2, 3]),
    "padded quotes": ('id, y, p\n"a, b", "1", "0.9"\nc, "0", "0.25"\n', [2, 3]),
    "doubled side column": (",a,a,y,p\n0,1,2,1,0.9\n1,1,2,0,0.25", [2, 3]),
    "parquet": (saved(FRAME.write_parquet), [1, 2]),
    "json lines": (FRAME.write_ndjson(), [1, 2]),
    "json with nan": ('{"y":1,"p":0.9,"z":NaN}\n\n{"y":0,"p":"0.25"}\n', [1, 3]),
    "json array": (FRAME.write_json(), [1, 2]),
    "excel": (
        workbook(
            notes=[["hello"]],
            empty=[],
            data=[[], ["Title"], [None, "y", "p"], [None, 1, 0.9], [], [None, 0, "25%"]],
        ),
        [4, 6],
    ),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_files_give_the_clean_result(read, name):
    content, rows = SAME_ROWS[name]
    table = read(content)
    assert table.numbers("y").tolist() == [1, 0]
    assert table.numbers("p").tolist() == [0.9, 0.25]
    assert table.row_numbers.tolist() == rows


BROKEN = {
    "empty": ("", "no rows"),
    "header only": ("y,p\n", "no rows"),
    "no header": ("1,0.9\n0,0.2\n", 'no column "y"'),
    "doubled": ("y,p,p\n1,0.9,0.1\n", '2 columns named "p"'),
    "long row": ("y,p\n1,0.9\n0,0,25\n", "row 3 has 3 cells"),
    "shifted row": ("id,y,p\na,1,\nb,c,0,\n", "row 3 has 4 cells"),
    "cut row": ("y,p,z\n1,0.9,a\n0,0.2", "row 3 has 2 cells"),
    "cut quote": ('y,p,z\n1,0.9,"a\n0,0.2,b\n', "row 2 has a quotation mark"),
    "totals": (CLEAN + "Total,1,1.15\n", "row 4 looks like a row of totals"),
    "excel totals": (workbook(a=[["id", "y", "p"], [1, 1, 0.5], ["合计", 1, 0.5]]), "row 3 looks like"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "incomplete gzip"),
    "cut parquet": (saved(FRAME.write_parquet)[:-20], "incomplete Parquet"),
    "cut workbook": (saved(FRAME.write_excel)[:-200], "not a workbook"),
    "cut json": (FRAME.write_ndjson()[:-4], "line 2"),
    "binary": (bytes(range(256)) * 4, "not a table"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_files_are_named(read, name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=f"scores.csv.*{message}"):
        read(content)


def test_skipping_columns_hides_no_fault(read):
    header, row = "y,p" + "".join(f",c{n}" for n in range(20)) + "\n", "1,0.5" + ",x" * 20 + "\n"
    assert read(header + row, all_columns=False).columns == ["y", "p"]
    assert len(read(header + row + row.replace("1,0.5", ",") + "\n" + row, all_columns=False)) == 3
    assert len(read(header + row.replace("x", '5"', 1) * 4, all_columns=False)) == 4
    with pytest.raises(InputError, match="row 3 has 23 cells"):
        read(header + row + "0," + row + row[2:], all_columns=False)


@given(
    st.lists(st.lists(st.text('a,"\n ;', max_size=3), min_size=10, max_size=10), max_size=4), st.booleans()
)
def test_cells_agree_with_the_csv_module(rows, all_columns):
    rows = [[f"r{place}", "1", *(f"<{cell}>" for cell in row)] for place, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text).writerows([list("abcdefghijkl"), *rows])
    frame = read_delimited(text.getvalue().encode(), "", Request(("a", "l"), (), all_columns)).frame
    assert frame["l"].to_list() == [row[-1] for row in rows]


def test_other_columns_settle_the_decimal_mark(read):
    assert read("y;p\n0,5;1.234\n").numbers("p") == [1234]
    assert read('y,p\n0.5,"1,234"\n').numbers("p") == [1234]
    with pytest.raises(InputError, match=r"row 2.*--decimal"):
        read("y;p\n1;1.234\n").numbers("p")


def test_encoding_is_reported_and_can_be_named(read):
    assert read(CHINESE).encoding is None
    table = read(CHINESE.encode("gbk"))
    assert (table.encoding, table.levels("地区").names) == ("gb18030", ("华北地区", "华南地区"))
    assert read("y,p\nда,1\n".encode("cp1251"), encoding="cp1251").levels("y").names == ("да",)
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read(CHINESE.encode("gbk"), encoding=encoding)


def test_sheets(read):
    book = workbook(val=[["y", "p"], [1, 0.1]], test=[["y", "p"], [1, 0.2]])
    with pytest.raises(InputError, match=r'"val", "test".*--sheet'):
        read(book)
    assert read(book, sheet="Test").numbers("p") == [0.2]
    with pytest.raises(InputError, match='Did you mean "test"'):
        read(book, sheet="tset")
    with pytest.raises(InputError, match="no rows"):
        read(workbook(a=[["y", "p"]]))


def test_excel_cells_among_text_keep_their_values(read):
    noon = datetime(2026, 3, 1, 12)
    table = read(
        workbook(a=[["y", "p", "t", "id"], [1, 1.5e-11, noon, "010"], [0, "0.5", "2026-03-01 12:00", 10]])
    )
    assert table.numbers("p").tolist() == [1.5e-11, 0.5]
    assert table.times("t").tolist() == [noon, noon]
    assert table.levels("id").names == ("010", "10")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert open_table("-", ["p"], Reading()).numbers("p").tolist() == [0.9, 0.25]


def test_partitioned_folder(tmp_path):
    for month in (1, 2):
        (tmp_path / f"month={month}").mkdir()
        FRAME.write_parquet(tmp_path / f"month={month}" / "part.parquet")
    (tmp_path / "_SUCCESS").write_text("done")
    table = open_table(tmp_path, ["p", "month"], Reading(), all_columns=False)
    assert table.numbers("month").tolist() == [1, 1, 2, 2]
    FRAME.write_csv(tmp_path / "copy.csv")
    with pytest.raises(InputError, match="several kinds"):
        open_table(tmp_path, ["p"], Reading())
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="old versions"):
        open_table(tmp_path, ["p"], Reading())


def test_glob_matches_columns_by_name_and_blames_the_right_file(tmp_path):
    (tmp_path / "a.csv").write_text("y,p\n1,0.5\n")
    (tmp_path / "b.csv").write_text("P,Y\n0.1,0\nx,0\n")
    (tmp_path / "c.csv").write_text("y,p\n")
    table = open_table(tmp_path / "*.csv", ["y", "p"], Reading())
    assert table.numbers("y").tolist() == [1, 0, 0]
    with pytest.raises(InputError, match=r'b\.csv, column "p", row 3'):
        table.numbers("p")


@pytest.mark.parametrize(
    ("name", "message"),
    [("scores.cvs", 'Did you mean "scores.csv"'), ("*.tsv", "no data files"), ("x" * 300, "no file")],
)
def test_absent_files(tmp_path, name, message):
    (tmp_path / "scores.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=message):
        open_table(tmp_path / name, ["y"], Reading())
