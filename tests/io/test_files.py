import os
from pathlib import Path

import pytest

from cutline.errors import InputError
from cutline.io.writing.files import new_folder, write_atomically


def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(tmp_path):
    usual, path = tmp_path / "usual", tmp_path / "report"
    usual.touch()
    write_atomically(path, b"one")
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(0o600)
    write_atomically(path, b"two")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"two", 0o600)


def test_an_interrupted_write_keeps_the_old_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "report"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.parametrize(
    ("name", "message"), [("absent/report", "no folder"), (".", "is a folder"), ("x" * 300, "too long")]
)
def test_places_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_atomically(tmp_path / name, b"")


@pytest.mark.parametrize("name", ["run", "runs/first", "."])
def test_a_folder_appears_whole(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with new_folder(name) as folder:
        (folder / "model").write_text("weights")
        assert not Path(name, "model").exists()
    assert [path.name for path in Path(name).iterdir()] == ["model"]
    for taken in (name, Path(name, "model")):
        with pytest.raises(InputError, match="already exists"), new_folder(taken):
            pass


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    def build():
        with new_folder(tmp_path / "runs" / "first") as folder:
            (folder / "model").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build()
    assert not list(tmp_path.iterdir())
