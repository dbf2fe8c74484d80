"""The names that `import cutline` gives: their signatures, docstrings and types."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import cutline
from cutline.api.docstrings import SHARED

FUNCTIONS = [name for name in cutline.__all__ if name.islower()]


def test_the_package_and_a_policy_import_nothing_heavy():
    code = "import sys, cutline; assert 'numpy' not in sys.modules; cutline.Policy, cutline.curve; "
    code += (
        "assert 'polars' not in sys.modules; cutline.check; assert 'cutline.schema.train' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_exported_name_is_there():
    assert [getattr(cutline, name).__name__ for name in dir(cutline)] == sorted(cutline.__all__)
    with pytest.raises(AttributeError, match="chekc"):
        cutline.chekc  # noqa: B018


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_typed_and_documented(name):
    function = getattr(cutline, name)
    parameters, text = inspect.signature(function, eval_str=True).parameters, inspect.getdoc(function)
    assert not any(one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL) for one in parameters.values())
    assert not any(one.annotation in (Any, one.empty) for one in parameters.values())
    assert re.findall(r"^(\w+)\n-+$", text, re.MULTILINE)[:3] == ["Parameters", "Returns", "Examples"]
    assert re.findall(r"^(\w+) : .+\n    \S", text, re.MULTILINE) == list(parameters)
    # An entry for a parameter that is gone would be dropped without a word.
    assert set(re.findall(r"^    (\w+) : ", inspect.getsource(function), re.MULTILINE)) <= set(parameters)


def test_every_shared_text_is_used():
    texts = [inspect.getdoc(getattr(cutline, name)) for name in FUNCTIONS]
    entries = re.split(r"\n(?=\w)", SHARED.strip())
    assert [entry for entry in entries if not any(entry in text for text in texts)] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_of_a_docstring_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(cutline, name).__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert (failed, attempted > 1) == (0, True)


def test_commands_work_without_docstrings():
    subprocess.run([sys.executable, "-OO", "-c", "import cutline; cutline.init"], check=True)


PROGRAM = """
from pathlib import Path
from typing import assert_type

import numpy as np

import cutline

y, p = np.zeros(4, bool), np.zeros(4)
policy = cutline.Policy(require={"recall": cutline.Limits(0.8)})
report = cutline.check(y, p, policy=policy, by=["a", y], fp_cost=1.5, fn_cost=p, validation=(y, p))
assert_type(report, cutline.CheckReport)
assert_type(report.threshold, float | None)
assert_type(report.metrics["recall"], cutline.Estimate)
assert_type(report.findings[0], cutline.Finding)
assert_type(report.exit_code, int)
cutline.check(Path("a.csv"), label="y", score="p", output=["a.html"], model=lambda rows: rows)
assert_type(cutline.compare(y, {"old": p, "new": p}), cutline.CompareReport)
assert_type(cutline.monitor(report, {"y": y}), cutline.MonitorReport)
assert_type(cutline.train("a.csv", label="y").chosen, str)
report.treshold  # attr-defined
report.threshold = 1  # misc
report.exit_code = 0  # misc
report.mine = 1  # attr-defined
cutline.chekc  # attr-defined
cutline.check(y, p, min_recal=0.8)  # call-arg
cutline.check(y, p, date_order="ymd")  # arg-type
cutline.check(y, p, weight=0.5)  # arg-type
cutline.check(0.5, p)  # arg-type
"""


def test_mypy_accepts_a_users_program_and_rejects_its_mistakes(tmp_path):
    """Only the public modules are followed, which keeps this to a few seconds."""
    (tmp_path / "user.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nfollow_imports = skip\nmypy_path = {Path(cutline.__file__).parents[1]}\n"
        "[mypy-cutline,cutline.api.*,cutline.schema.*,cutline.stats.distributions,numpy.*]\n"
        "follow_imports = silent\nfollow_imports_for_stubs = False\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "user.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    found = re.findall(r"^user.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == [(str(at), line.split("# ")[1]) for at, line in lines if "# " in line], done
