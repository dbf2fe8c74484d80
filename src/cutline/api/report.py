"""The report that commands return, and its saved form."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_type_hints

from cutline.api.options import checked_language
from cutline.errors import InputError
from cutline.io.arguments import PathLike
from cutline.io.formats.listing import local_path
from cutline.io.formats.text import read_text
from cutline.io.writing.replacing import (
    is_own_json,
    is_own_page,
    refuse_to_replace,
    with_checksum,
    write_report,
)
from cutline.language.catalog import Translator, current_language
from cutline.render.blocks import Page
from cutline.render.pages import page_builder
from cutline.schema.records import from_plain, to_plain
from cutline.schema.result import Finding, Result
from cutline.schema.run import REPORT, is_run_file

if TYPE_CHECKING:
    import polars as pl

SCHEMA = 1
FORMATS = (".html", ".htm", ".md", ".json")
EXIT_CODES = {None: 0, "green": 0, "yellow": 3, "red": 4}

AnyResult = TypeVar("AnyResult", bound=Result, covariant=True)


class Report(Generic[AnyResult]):
    """Prints as text and shows itself in Jupyter. Each key of `to_dict` is also an attribute."""

    def __init__(self, result: AnyResult, *, exit_code: int | None = None, notes: Sequence[str] = ()) -> None:
        self.result = result
        self.lang = current_language()
        self.notes = list(notes)  # what the command did beside reporting, for the terminal
        self.inputs: list[Path] = []
        gated = 0 if result.approved_by else EXIT_CODES[result.verdict]
        self.exit_code = gated if exit_code is None else exit_code

    @property
    def verdict(self) -> str | None:
        return self.result.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.result.findings

    @property
    def tables(self) -> "dict[str, pl.DataFrame]":
        from cutline.render.frames import to_frames

        return to_frames(self.page())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "result":
            raise AttributeError(name)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *vars(self.result)]

    def page(self, lang: str | None = None, *, flags: bool = False) -> Page:
        say = Translator(checked_language(lang) or self.lang, flags=flags)
        page: Page = _page_builder(self.result.command)(self.result, say)
        return page

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **to_plain(self.result)}

    def to_json(self) -> str:
        text = json.dumps(self.to_dict(), ensure_ascii=False, indent=2)
        # A list of numbers goes on one line.
        return re.sub(r"\[\n[-+.,\de\snul]+\]", lambda found: json.dumps(json.loads(found[0])), text) + "\n"

    def to_html(self, lang: str | None = None) -> str:
        from cutline.render.html import to_html

        return with_checksum(to_html(self.page(lang, flags=True)), "<!-- cutline {} -->")

    def to_markdown(self, lang: str | None = None) -> str:
        from cutline.render.markdown import to_markdown

        return with_checksum(to_markdown(self.page(lang, flags=True)), "[//]: # (cutline {})")

    def save(self, path: PathLike, lang: str | None = None) -> None:
        """Writes `.html`, `.md` or `.json`, by the name's ending. It replaces only an unchanged report."""
        check_destination(path, self.inputs)
        check_report_name(path)
        ending = Path(path).suffix.lower()
        render = self.to_markdown if ending == ".md" else self.to_html
        write_report(path, (self.to_json() if ending == ".json" else render(lang)).encode())

    def __repr__(self) -> str:
        from cutline.render.plain import encodable
        from cutline.render.terminal import to_text

        return encodable(to_text(self.page()), getattr(sys.stdout, "encoding", None))

    def _repr_html_(self) -> str:
        from cutline.render.html import to_notebook

        return to_notebook(self.page())


def check_destination(path: PathLike, inputs: Sequence[Path], new_run: PathLike | None = None) -> None:
    """Refuses a bad output before the work, not after it. `new_run` is the folder that `train` will fill."""
    target = local_path(path).resolve()
    run = None if new_run is None else local_path(new_run).resolve()
    if os.path.exists(target) and any(one.exists() and target.samefile(one) for one in inputs):  # noqa: PTH110
        raise InputError("command.over_input", path=path)
    if is_run_file(target, run):
        raise InputError("data.write.in_run", path=path)
    if not (target.parent.is_dir() or target.parent == run):
        raise InputError("data.write.no_folder", path=path, folder=Path(path).parent)
    if is_report_name(path):
        refuse_to_replace(path, _is_report if Path(path).suffix.lower() == ".json" else is_own_page)


def is_report_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() in FORMATS


def check_report_name(path: PathLike) -> None:
    if not is_report_name(path):
        raise InputError("command.format", path=path)


def _is_report(path: Path) -> bool:
    """With no key that someone added."""
    try:
        open_result(path)
    except InputError:
        return False
    return is_own_json(path)


def open_result(saved: "PathLike | Report[Result] | dict[str, Any]", *, to_draw: bool = False) -> Result:
    """The result in a report, in its dict, in its saved JSON or in a run folder.

    Its page is built at once, with the charts if it is `to_draw`, so that damage shows here and not later.
    """
    if isinstance(saved, Report):
        return saved.result
    if not isinstance(saved, dict) and local_path(saved).is_dir():
        saved = Path(saved, REPORT)
    source = "report" if isinstance(saved, dict) else Path(saved).name
    try:
        plain = dict(saved if isinstance(saved, dict) else json.loads(read_text(saved)))
        schema = plain.pop("schema")
        if schema <= SCHEMA:
            kind: type[Result] = get_type_hints(_page_builder(plain["command"]))["result"]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, ImportError, AttributeError):
        raise InputError("command.not_a_report", source=source) from None
    if schema > SCHEMA:
        raise InputError("command.newer_report", source=source, schema=schema, known=SCHEMA)
    try:
        result = from_plain(kind, plain, source)
        result.policy.validate(source)
        report = Report(result)
        (report.to_html if to_draw else report.page)()
    except InputError as error:
        raise InputError("command.damaged_report", reason=str(error)) from None
    except Exception as error:  # a page takes its result to be whole, so damage can raise anything
        raise InputError("command.inconsistent_report", source=source) from error
    return result


def _page_builder(command: str) -> Any:
    return page_builder(command)
