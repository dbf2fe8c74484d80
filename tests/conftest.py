import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def english(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with published answers."""
    folder = os.environ.get("CUTLINE_REFERENCE_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CUTLINE_REFERENCE_DATA to the folder of reference data")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Tests skip where Chromium, Java or the reference data is absent, except in CI."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
