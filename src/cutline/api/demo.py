"""`cutline demo`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from cutline.api.check import check
from cutline.api.command import command
from cutline.api.hints import (
    PathLike,
)
from cutline.api.report import CheckReport, annotated
from cutline.api.synthetic import payments
from cutline.io.writing.files import new_folder, write_atomically
from cutline.language.catalog import Translator


@command
def demo(
    folder: PathLike | None = None,
    *,
    output: Sequence[PathLike] | PathLike | None = None,
    lang: str | None = None,
) -> CheckReport:
    """Writes a synthetic fraud example into a new folder, and checks it.

    Parameters
    ----------
    folder : path, default "cutline-demo"
        It must be new or empty. The default name gets a number if it is taken.

    Returns
    -------
    CheckReport
        The check of the example, which is also saved in the folder. Its `exit_code` is 0.

    Examples
    --------
    >>> import cutline
    >>> cutline.demo("example").data.name
    'test.csv'
    """
    names = (Path("cutline-demo" + (f"-{i}" if i > 1 else "")) for i in count(1))
    home, say = Path(folder) if folder else next(name for name in names if not name.exists()), Translator()
    with new_folder(home) as draft:
        for month, name in enumerate(("validation", "test", "live")):
            rows = payments(month).write_csv(datetime_format="%Y-%m-%d %H:%M:%S")
            write_atomically(draft / f"{name}.csv", rows.encode())
        write_atomically(draft / "policy.toml", say("demo.policy").encode())
    data, page, record = (str(home / name) for name in ("test.csv", "report.html", "report.json"))
    label, score, time = "is_fraud", "score", "time"
    validation, policy = str(home / "validation.csv"), str(home / "policy.toml")
    report = check(
        data, label=label, score=score, time=time, validation=validation, policy=policy, output=[page, record]
    )
    words = ["cutline", "check", data, "--label", label, "--score", score, "--time", time]
    words += ["--validation", validation, "--policy", policy, "-o", page, "-o", record]
    notes = (say("demo.wrote", folder=home), f"  {shlex.join(words)}", say("demo.open", page=page))
    return annotated(report, notes=notes, is_gate=False)
