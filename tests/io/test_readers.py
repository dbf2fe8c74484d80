import bz2
import csv
import gzip
import io
import lzma
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.errors import InputError
from cutline.io.formats.delimited import read_delimited
from cutline.io.headers import Request
from cutline.io.opening import open_table
from cutline.io.roles import Reading
from tests.io.large_samples import zipped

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
    "bzip2": (bz2.compress(CLEAN.encode()), [2, 3]),
    "xz": (lzma.compress(CLEAN.encode()), [2, 3]),
    "zip": (zipped({"a/scores.csv": CLEAN, "__MACOSX/a/._scores.csv": "x"}), [2, 3]),
    "spaces": (CLEAN.replace(",", " "), [2, 3]),
    "spaces with empty cells": (" y z p\n0 1  0.9\n1 0 a 0.25\n", [2, 3]),
    "aligned": ("  id   y     p \n 010   1\t0.9\n  10   0  0.25 \n", [2, 3]),
    "savetxt": ("# y p\n1.0e+00 9.0e-01\n0.0e+00 2.5e-01\n", [2, 3]),
    "savetxt with commas": ("# y,p\n1,0.9\n0,0.25\n", [2, 3]),
    "numbered rows": ("# y p\n1 1 0.9\n2 0 0.25\n", [2, 3]),
    "write.table": ('"y" "g" "p"\n"1" 1 "a \\"b\\" c" 0.9\n"2" 0 NA 0.25\n', [2, 3]),
    "write.table with tabs": ("y\tp\nA1\t1\t0.9\nB2\t0\t0.25\n", [2, 3]),
    "write.table with commas": ('"y","p"\n"7",1,0.9\n"9",0,0.25\n', [2, 3]),
    "spark's quotes": ('id,y,p\n"5\\"",1,0.9\n"a\\",\\"b",0,0.25\n', [2, 3]),
    "closing backslash": ('id,y,p\n"C:\\",1,0.9\n"D:\\",0,0.25\n', [2, 3]),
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
    "no header": ("1,0.9\n0,0.2\n", "no_header=True"),
    "doubled": ("y,p,p\n1,0.9,0.1\n", '2 columns named "p"'),
    "long row": ("y,p\n1,0.9\n0,0,25\n", "row 3 has 3 cells"),
    "decimal commas": ("id,y,p\n1,1,0,9\n2,0,0,25\n", "row 2 has 4 cells"),
    "times among spaces": ("id y p t\n1 1 0.9 2026-03-01 10:00\n2 0 0.2 2026-03-01 11:00\n", "row 2 has 5"),
    "zip of two": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "2 data files"),
    "cut xz": (lzma.compress(CLEAN.encode())[:-9], "incomplete xz"),
    "shifted row": ("id,y,p\na,1,\nb,c,0,\n", "row 3 has 4 cells"),
    "cut row": ("y,p,z\n1,0.9,a\n0,0.2", "row 3 has 2 cells"),
    "cut quote": ('y,p,z\n1,0.9,"a\n0,0.2,b\n', "row 2 has a quotation mark"),
    "totals": (CLEAN + "Total,1,1.15\n", "row 4 looks like a row of totals"),
    "excel totals": (workbook(a=[["id", "y", "p"], [1, 1, 0.5], ["合计", 1, 0.5]]), "row 3 looks like"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "incomplete gzip"),
    "cut parquet": (saved(FRAME.write_parquet)[:-20], "incomplete Parquet"),
    "cut workbook": (saved(FRAME.write_excel)[:-200], "not a workbook"),
    "cut json": (FRAME.write_ndjson()[:-4], "line 2"),
    "json after a comment": ("# scores\n" + FRAME.write_ndjson(), "line 1"),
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
    with pytest.raises(InputError, match="row 3 has 23 cells"):
        read(header + row + "0," + row + row, all_columns=False)
    with pytest.raises(InputError, match="row 2 has"):  # as many separators as there should be
        read(header + row.replace("x,x", '"x,x"', 1) + row, all_columns=False)


@given(
    st.lists(st.lists(st.text('a,"\n ;', max_size=3), min_size=10, max_size=10), max_size=4), st.booleans()
)
def test_cells_agree_with_the_csv_module(rows, all_columns):
    rows = [[f"r{place}", "1", *(f"<{cell}>" for cell in row)] for place, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text).writerows([list("abcdefghijkl"), *rows])
    frame = read_delimited(text.getvalue().encode(), "", Request(("a", "l"), (), all_columns)).frame
    assert frame["l"].to_list() == [row[-1] for row in rows]


@given(st.lists(st.text('a,"\\ ', max_size=5), max_size=4))
def test_cells_quoted_as_spark_does(cells):
    cells = [f"<{cell}>" for cell in ['say "hi"', *cells]]
    escaped = (cell.replace("\\", "\\\\").replace('"', '\\"') for cell in cells)
    text = "g,y\n" + "".join(f'"{cell}",1\n' for cell in escaped)
    assert read_delimited(text.encode(), "", Request(("g", "y"))).frame["g"].to_list() == cells


@pytest.mark.parametrize(
    "content",
    [
        "1,0\n0,0\n0,1\n",
        "1;0;0,5\n0;0;0,25\n0;1;0,1\n",
        "1 0\n0 0\n0 1\n",
        "1\x010\n0\x010\n0\x011\n",
        workbook(a=[[1, 0], [0, 0], [0, 1]]),
    ],
    ids=range(5),
)
def test_files_without_a_header(read, content):
    for wanted in (("0", "1"), ("1", "2"), ("y", "p")):
        with pytest.raises(InputError, match="no_header=True"):
            read(content, wanted)
    table = read(content, ("1", "2"), no_header=True)
    assert (table.numbers("1").tolist(), table.numbers("2").tolist()) == ([1, 0, 0], [0, 0, 1])
    assert table.row_numbers.tolist() == [1, 2, 3]


def test_numbers_as_names(read):
    assert read(",0,1\n0,1,0.9\n1,0,0.25\n", ("0", "1")).numbers("1").tolist() == [0.9, 0.25]
    assert read("2025,2026\n1,0\n0,1\n", ("2025", "2026")).numbers("2026").tolist() == [0, 1]
    with pytest.raises(InputError, match='no column "0"'):
        read("y,p\n1,0\n0,1\n", ("0", "1"))


def test_other_columns_settle_the_decimal_mark(read):
    assert read("y;p\n0,5;1.234\n").numbers("p") == [1234]
    assert read('y,p\n0.5,"1,234"\n').numbers("p") == [1234]
    with pytest.raises(InputError, match=r"row 2.*decimal="):
        read("y;p\n1;1.234\n").numbers("p")


def test_encoding_is_reported_and_can_be_named(read):
    assert read(CHINESE).encoding is None
    table = read(CHINESE.encode("gbk"))
    assert (table.encoding, table.levels("地区").names) == ("gb18030", ("华北地区", "华南地区"))
    assert read("y,p\nда,1\n".encode("cp1251"), encoding="cp1251").levels("y").names == ("да",)
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="encoding="):
            read(CHINESE.encode("gbk"), encoding=encoding)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Казань", "Москва"]),
        ("cp1250", ["Gdańsk", "Łódź"]),
        ("big5", ["網路交易", "臺北市"]),
        ("cp932", ["オンライン", "東京都"]),
    ],
)
def test_other_encodings_are_named_and_not_garbled(read, encoding, words):
    content = ("y,p\n" + "".join(f"{word},1\n" for word in words)).encode(encoding)
    with pytest.raises(InputError, match=f'encoding="{encoding}"'):
        read(content)
    assert read(content, encoding=encoding).column("y").to_list() == words


@pytest.mark.parametrize(
    "words",
    [
        *("Logroño Coruña pequeño", "Genève très espèces", "città Forlì più sì", "Tromsø Ålesund"),
        *("£0–£100 £100–£500", pytest.param(" ".join(f"£{37 * n}.50" for n in range(300)), id="pounds")),
    ],
)
def test_a_few_western_words_are_read(read, words):
    content = "y,p\n" + "".join(f"{word},1\n" for word in words.split())
    assert read(content.encode("cp1252")).column("y").to_list() == words.split()


def test_excel_errors_are_missing(read):
    errors = ["#NAME?", "#SPILL!", "#CALC!", "#DIV/0!"]
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[["y", "p"], *([1, 0.5] for _ in range(5))])))
    for row, error in enumerate(errors, 2):
        book["a"].cell(row, 2, error).data_type = "e"
    assert read(saved(book.save)).column("p").to_list() == [None] * 4 + [0.5]


def test_merged_cells_read_as_shown(read):
    rows = [["Scores"], ["g", "y", "model"], [None, None, "p"], ["a", 1, 0.9], [None, 0, 0.2], ["b", 0, 0.1]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[*rows, [], ["c", 1, 0.8]])))
    for area in ("A1:C1", "A2:A3", "B2:B3", "A4:A5", "A6:A7", "B6:B7", "C6:C7"):
        book["a"].merge_cells(area)
    for wanted in (("y", "p"), ("y",)):
        table = read(saved(book.save), wanted)
        assert table.frame.rows() == [("a", 1, 0.9), ("a", 0, 0.2), ("b", 0, 0.1), ("c", 1, 0.8)]


def test_merged_cells_of_an_open_document(read):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [cell("y") + cell("p"), cell(1) + cell(0.5, 'table:number-rows-spanned="2"')]
    rows += [cell(0) + "<table:covered-table-cell/>"]
    spaces = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"'
        for one in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<office:document-content {spaces}><table:table table:name="a">{body}</table:table>'
        "</office:document-content>",
    }
    assert read(zipped(members)).numbers("p").tolist() == [0.5, 0.5]


def test_sheets(read):
    book = workbook(val=[["y", "p"], [1, 0.1]], test=[["y", "p"], [1, 0.2]])
    with pytest.raises(InputError, match=r'"val", "test".*sheet='):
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


def test_partitioned_folder(tmp_path):
    for month in (1, 2):
        (tmp_path / f"month={month}").mkdir()
        FRAME.write_parquet(tmp_path / f"month={month}" / "part.parquet")
    (tmp_path / "_SUCCESS").write_text("done")
    table = open_table(tmp_path, ["p", "month"], Reading(), all_columns=False)
    assert table.numbers("month").tolist() == [1, 1, 2, 2]
    FRAME.write_csv(tmp_path / "copy.csv")
    with pytest.raises(InputError, match=r"copy.csv and .*part.parquet"):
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
