"""A folder or a glob is read whole, or the error names the file. In memory and streamed alike."""

import os
from contextlib import nullcontext
from pathlib import Path

import pytest

import cutline
from cutline.errors import InputError
from cutline.io.roles import Reading
from cutline.io.tables import open_tables
from tests.io.large_samples import lay_out, streaming, zipped

CSV, JSON = "y,p\n1,0.5\n", '{"y": 1, "p": 0.5}\n'
BOOKKEEPING = dict.fromkeys(
    [
        *("_SUCCESS", ".a.csv.crc", "~$a.csv", "Thumbs.db", "_committed_1", "m/_temporary/0/a.csv"),
        *("README.md", "README.txt", "report.html", "m/export.py", "policy.toml", "roc.png"),
    ],
    CSV,
)


@pytest.fixture(autouse=True, params=[nullcontext, streaming])
def engine(request):
    with request.param():
        yield


def rows_in(path, wanted=("y", "p"), **reading):
    return open_tables(path, dict(zip(wanted, wanted, strict=True)), Reading(**reading)).aggregate(len)


@pytest.mark.parametrize(
    ("files", "pattern", "rows"),
    [
        ({"jan.csv": CSV, "feb.txt": CSV, "mar.csv.zip": zipped({"mar.csv": CSV})}, "", 3),
        ({"a.csv": CSV, "_late.csv": CSV, "000000_0": CSV, "empty.csv": "", "x/y/b.tsv": CSV}, "", 4),
        ({"site=a.md/a.csv": CSV, "license/a.csv": CSV, "license_fees.txt": CSV}, "", 3),
        ({"part-0.json": JSON, "part-1.json": JSON}, "", 2),
        ({"a.csv": CSV, "m/b.csv": CSV, "m/n/c.csv": CSV, "m/d.txt": CSV}, "**/*.csv", 3),
        ({"a.csv": CSV, "m/b.csv": CSV}, "*", 2),
        ({"a.csv": CSV, "m/b.csv": CSV}, "**", 2),
        ({"run[1]/a.csv": CSV, "run1/a.csv": CSV * 2}, "run[1]/*.csv", 1),
    ],
)
def test_every_data_file_counts_and_no_other(tmp_path, files, pattern, rows):
    assert rows_in(lay_out(tmp_path, files | BOOKKEEPING) / pattern) == rows


@pytest.mark.parametrize(
    ("files", "pattern", "message"),
    [
        ({"a.csv": CSV, "notes.txt": "hello"}, "", "notes.txt has no column"),
        ({"a.csv": CSV, "b.zst": bytes(range(256))}, "", "b.zst is not a table"),
        ({"a.csv": CSV, "b.csv.crdownload": CSV}, "", "b.csv.crdownload is named like"),
        ({"a.csv": CSV, "a.csv.zip": zipped({"a.csv": CSV})}, "*", "a.csv and .*a.csv.zip may hold"),
        ({"a.xlsx": CSV, "b.csv": CSV, "c.csv": CSV}, "", r"such as .*\*\.csv"),
        ({"t/m=1/a.csv": CSV, "t/_delta_log/0.json": "{}"}, "t/*/*.csv", "old versions"),
        ({"t/m=1/a.csv": CSV, "t/_delta_log/0.json": "{}"}, "t/m=1", "old versions"),
        ({"t/data/a.csv": CSV, "t/metadata/v1.metadata.json": "{}"}, "**/*.csv", "old versions"),
        ({"~$book.xlsx": "x"}, "~$book.xlsx", 'lock.*"book.xlsx"'),
    ],
)
def test_the_error_names_the_file(tmp_path, files, pattern, message):
    with pytest.raises(InputError, match=message):
        rows_in(lay_out(tmp_path, files) / pattern)


def test_a_name_that_begins_with_a_tilde():
    with pytest.raises(InputError, match="no file"):
        rows_in("~$book.xlsx")


def test_a_report_may_be_saved_beside_its_data(tmp_path):
    lay_out(tmp_path, {"a.csv": CSV, "b.csv": CSV.replace("1,", "0,")})
    reports = [tmp_path / f"report.{ending}" for ending in ("json", "md", "html")]
    for _ in range(2):
        assert cutline.check(tmp_path, label="y", score="p", output=reports).rows == 2


def test_hive(tmp_path):
    lay_out(tmp_path, {"m=1/000000_0": "1\x010.5\n0\x010.1\n", "m=2/000000_0": "0\x01\\N\n"})
    with pytest.raises(InputError, match=r"000000_0.*no_header=True"):
        rows_in(tmp_path)
    assert rows_in(tmp_path, ("1", "2", "m"), no_header=True) == 3


def test_links_are_followed_once(tmp_path):
    lay_out(tmp_path, {"rows/m=1/a.csv": CSV, "elsewhere/a.csv": CSV})
    for link, target in {"m=2": "../elsewhere", "latest": "m=1", "m=1/up": ".."}.items():
        (tmp_path / "rows" / link).symlink_to(target)
    assert rows_in(tmp_path / "rows", ("y", "m")) == 2
    (tmp_path / "rows/m=3").symlink_to("unmounted")
    with pytest.raises(InputError, match="m=3 cannot be read"):
        rows_in(tmp_path / "rows")


@pytest.mark.parametrize("pattern", ["", "*/*.csv", "**/*.csv"])
def test_an_unreadable_partition(tmp_path, monkeypatch, pattern):
    def iterdir(folder):  # permissions do not bind root, so they are imitated
        if folder.name == "m=2":
            raise PermissionError(13, "Permission denied")
        return (folder / name for name in os.listdir(folder))  # noqa: PTH208

    lay_out(tmp_path, {"m=1/a.csv": CSV, "m=2/a.csv": CSV})
    monkeypatch.setattr(Path, "iterdir", iterdir)
    with pytest.raises(InputError, match="m=2 cannot be read: Permission denied"):
        rows_in(tmp_path / pattern)


@pytest.mark.parametrize(
    ("encoding", "word"), [("gbk", "华北地区"), ("cp1252", "München"), ("utf-8", "Łódź")]
)
def test_the_encoding_shows_late(tmp_path, encoding, word):
    text = "y,g\n" + f"1,{'x' * 200}\n" * 12_000 + f"0,{word}\n"
    tables = open_tables(lay_out(tmp_path, {"a.csv": text.encode(encoding)}), {"g": "g"}, Reading())
    assert tables.aggregate(lambda table: (table.column("g") == word).sum()) == 1
    assert (tables.head.encoding is None) == (encoding == "utf-8")


def test_escaped_quotes_and_row_names_in_many_blocks(tmp_path):
    text = '"y" "g"\n' + "".join(f'"{row}" 1 "5\\"\n \\"x\\""\n' for row in range(3000))
    tables = open_tables(lay_out(tmp_path, {"a.txt": text}), {"g": "g"}, Reading())
    assert tables.aggregate(lambda table: (table.column("g") == '5"\n "x"').sum()) == 3000
    assert tables.aggregate(lambda table: table.row_numbers.tolist()) == list(range(2, 3002))
