"""The report that commands return, and its saved form."""

import copy
import json
import os
import re
import sys
from dataclasses import FrozenInstanceError, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from cutline.api.hints import PathLike
from cutline.api.outputs import (
    OUTPUT_FORMATS,
    OutputFormat,
    check_destination,
    ending_of,
    output_format,
    require_format,
)
from cutline.errors import InputError
from cutline.io.formats.listing import local_path
from cutline.io.formats.text import read_text
from cutline.io.writing.replacing import (
    refuse_to_replace,
    with_checksum,
    write_report,
)
from cutline.language.catalog import LANGUAGES, Translator, current_language
from cutline.render.blocks import Page
from cutline.render.flat import flat_metrics
from cutline.render.pages import details_last, page_builder
from cutline.render.pages.parts.figures import policy_words
from cutline.render.pages.parts.versions import with_versions
from cutline.schema.check import CheckResult
from cutline.schema.decision import DecisionResult
from cutline.schema.direction import DirectedResult
from cutline.schema.records import from_plain, to_plain
from cutline.schema.reports import SCHEMA, result_type
from cutline.schema.result import Result
from cutline.schema.run import REPORT
from cutline.stats.metric_names import ByMetric

if TYPE_CHECKING:
    import polars as pl

    from cutline.api.charts import SvgChart
    from cutline.schema.monitor import MonitorResult

EXIT_CODES = {None: 0, "green": 0, "yellow": 3, "red": 4}

AnyReport = TypeVar("AnyReport", bound="Report")


class Call(NamedTuple):
    """What a report knows of the call that made it. None of this is saved."""

    lang: str | None = None
    notes: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()  # the files that `save` must not replace
    is_gate: bool = True  # whether the verdict sets the exit code


class Report(Result):
    """What a command found. It prints as text, shows itself in Jupyter, and cannot be changed.

    Each command's report class also derives from its stored result, so each key of `to_dict` is a typed
    attribute.
    """

    _call = Call()

    @classmethod
    def of(cls, result: Result) -> Self:
        """The report of a result of the same command, in the present language."""
        report = cls(**{item.name: getattr(result, item.name) for item in fields(cls)})
        _take_aliases(report)
        return annotated(report, lang=current_language())

    @property
    def lang(self) -> str:
        """The language in which it prints and is saved, unless another is asked for."""
        return self._call.lang or current_language()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the command did beside reporting, such as the files that it wrote."""
        return self._call.notes

    @property
    def exit_code(self) -> int:
        """What the command line would exit with: 3 for a yellow that nobody accepted, 4 for a red, or 0."""
        return EXIT_CODES[self.verdict] if self._call.is_gate and not self.approved_by else 0

    @property
    def frames(self) -> "dict[str, pl.DataFrame]":
        """The figures as Polars frames, by name. They are the same in every language."""
        from cutline.render.frames import result_frames

        return result_frames(self)

    @property
    def tables(self) -> "dict[str, pl.DataFrame]":
        """The page's tables as Polars frames, by name, with the page's headers and words."""
        from cutline.render.frames import to_frames

        return to_frames(self.page())

    @property
    def charts(self) -> "dict[str, SvgChart]":
        """The page's charts by name, each with a `save` for a standalone SVG file."""
        from cutline.api.charts import svg_charts

        return svg_charts(self.page(), self.page("en"), self._call.inputs)

    def flat_metrics(self) -> dict[str, float]:
        """The figures as plain numbers, under keys that MLflow accepts. Undefined ones are left out."""
        return flat_metrics(self)

    def page(self, lang: str | None = None, *, flags: bool = False) -> Page:
        """The blocks that every format draws. `flags` spells options as the command line does."""
        return _page(self, Translator(checked_language(lang) or self.lang, flags=flags))

    def to_dict(self) -> dict[str, Any]:
        """The whole report in plain values, with None for an undefined number."""
        return {"schema": SCHEMA, **to_plain(self)}

    def to_json(self) -> str:
        """The text of the saved report, which `cutline.show` opens."""
        text = json.dumps(self.to_dict(), ensure_ascii=False, indent=2)
        # A list of numbers goes on one line.
        return re.sub(r"\[\n[-+.,\de\snul]+\]", lambda found: json.dumps(json.loads(found[0])), text) + "\n"

    def to_html(self, lang: str | None = None) -> str:
        """One self-contained page, in `lang` or the report's own language."""
        from cutline.render.html import to_html

        return with_checksum(to_html(self.page(lang, flags=True)), "<!-- cutline {} -->")

    def to_markdown(self, lang: str | None = None) -> str:
        """The page as Markdown, in `lang` or the report's own language."""
        from cutline.render.markdown import to_markdown

        return with_checksum(to_markdown(self.page(lang, flags=True)), "[//]: # (cutline {})")

    def to_text(self, lang: str | None = None) -> str:
        """The whole report as text, as `--full` prints it. Printing the report leaves out the details."""
        return _printable(self.page(lang))

    def to_sql(self, *, score: str | None = None, predicted: str | None = None) -> str:
        """The decision of a `check` as one expression in standard SQL.

        It gives 1 or 0, or under a policy with ``[block]`` ``'block'``, ``'review'`` or ``'allow'``. It gives
        NULL for a row whose score, or a cost that the rule needs, is missing. For `multilabel` it is
        the list of a ``SELECT``, with the columns that `predict` adds.

        Parameters
        ----------
        score, predicted : str, optional
            The column of scores, or of hard predictions, where it is not the report's.
        """
        from cutline.api.saved_rule import saved_rule

        return saved_rule(self, score, predicted).to_sql()

    def to_junit(self, lang: str | None = None) -> str:
        """JUnit XML, with a case for each requirement. It has a failure exactly when the gate fails."""
        from cutline.render.junit import to_junit

        require_format(".xml", self.command)
        say = _translator(self, Translator(checked_language(lang) or self.lang, flags=True))
        return with_checksum(to_junit(self, self.page(lang, flags=True), say), "<!-- cutline {} -->")

    def to_prometheus(self) -> str:
        """The present state of a `monitor` report, in Prometheus's text format."""
        from cutline.render.prometheus import to_prometheus

        require_format(".prom", self.command)
        return with_checksum(to_prometheus(cast("MonitorResult", self)), "# cutline {}")

    def save(self, path: PathLike, lang: str | None = None) -> None:
        """Writes the report. It never replaces an input, or a report that someone has edited.

        Parameters
        ----------
        path : path
            Its ending chooses the format: ``.html``, ``.md``, ``.json``, ``.xlsx``, ``.xml`` for JUnit,
            ``.prom`` for Prometheus, or ``.sql`` for the decision.
        lang : {"en", "zh"}, optional
            The language of a page. By default it is the report's own.
        """
        check_destination(path, self._call.inputs)
        content = checked_format(path, self.command, _maker(self)).content(self, lang)
        write_report(path, content.encode() if isinstance(content, str) else content)

    def __repr__(self) -> str:
        return _printable(self.page(), Translator(self.lang)("page.more.python"))

    def _repr_html_(self) -> str:
        from cutline.render.html import to_notebook

        return to_notebook(self.page())

    if not TYPE_CHECKING:  # a type checker that saw `__setattr__` would allow any assignment
        # The result's own equality would compare NaNs, and its hash would fail on lists.
        __eq__, __hash__ = object.__eq__, object.__hash__

        def __setattr__(self, name: str, value: object) -> None:
            raise FrozenInstanceError(f"cannot assign to {name!r}: a report cannot be changed")


class CheckReport(Report, CheckResult):
    """What `check` found. Saved, it is the record of the decision, which `monitor` and `review` take."""


def annotated(report: AnyReport, **call: Any) -> AnyReport:
    """A copy with these fields of its `Call` replaced."""
    report = copy.copy(report)
    vars(report)["_call"] = report._call._replace(**call)
    return report


def _printable(page: Page, more: str | None = None) -> str:
    from cutline.render.plain import encodable
    from cutline.render.terminal import to_text

    return encodable(to_text(page, more=more), getattr(sys.stdout, "encoding", None))


def _take_aliases(value: Any) -> None:
    """Lets `metrics` be read by any name of a metric: the report's, and its groups', periods' and models'."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _take_aliases(item)
    elif isinstance(metrics := getattr(value, "metrics", None), dict):
        vars(value)["metrics"] = ByMetric(metrics)
        _take_aliases([one for name, one in vars(value).items() if name != "metrics"])


def checked_language(lang: object) -> str | None:
    if lang is not None and str(lang)[:2].lower() not in LANGUAGES:
        raise InputError("command.language", lang=lang, known=LANGUAGES)
    return None if lang is None else str(lang)[:2].lower()


def is_report_name(path: PathLike) -> bool:
    """For a command that also writes a sheet of rows, which is what it takes a workbook to be."""
    return ending_of(path) in OUTPUT_FORMATS.keys() - {".xlsx"}


def checked_format(path: PathLike, command: str, maker: str | None = None) -> OutputFormat:
    """Refuses a format that the command cannot give, and a file that holds someone's work.

    Other commands read a saved decision, so only its own `maker` may replace it. That is by default the
    command, but `show` passes on the reports of others.
    """
    found, maker = output_format(path, command), maker or command

    def is_replaceable(old: Path) -> bool:
        if ending_of(old) == ".json":
            try:
                held = open_result(old)
            except InputError:  # no report, or one with a key that someone added
                return False
            if isinstance(held, DecisionResult) and maker not in (_maker(held), "show"):
                raise InputError("data.write.decision", path=os.fspath(path), command=_maker(held))
        return found.is_unchanged(old)

    refuse_to_replace(path, is_replaceable)
    return found


def _maker(result: Result) -> str:
    return "monitor --update" if getattr(result, "lineage", None) else result.command.partition("_")[0]


def open_result(saved: PathLike | Report | dict[str, Any], *, to_draw: bool = False) -> Result:
    """The result in a report, in its dict, in its saved JSON or in a run folder.

    Its page is built at once, with the charts if it is `to_draw`, so that damage shows here and not later.
    """
    if isinstance(saved, Report):
        return saved
    if not isinstance(saved, dict) and local_path(saved).is_dir():
        saved = Path(saved, REPORT)
    source = "report" if isinstance(saved, dict) else Path(saved).name
    try:
        plain = dict(saved if isinstance(saved, dict) else json.loads(read_text(saved)))
        schema = plain.pop("schema")
        if schema <= SCHEMA:
            kind = result_type(plain["command"])
    except InputError:
        raise
    except (ValueError, TypeError, KeyError):
        raise InputError("command.not_a_report", source=source) from None
    if schema > SCHEMA:
        raise InputError("command.newer_report", source=source, schema=schema, known=SCHEMA)
    try:
        result = from_plain(kind, {"cutline_version": None} | plain, source)
        result.policy.validate(source)
        page = _page(result, Translator())
        if to_draw:
            from cutline.render.html import to_html

            to_html(page)
    except InputError as error:
        raise InputError("command.damaged_report", reason=str(error)) from None
    except Exception as error:  # a page takes its result to be whole, so damage can raise anything
        raise InputError("command.inconsistent_report", source=source) from error
    return result


def _translator(result: Result, say: Translator) -> Translator:
    """With the wordings that suit the result."""
    variants = ["costs.caught"] * result.policy.cost.prices_catches
    variants += ["expected_loss"] * (isinstance(result, DirectedResult) and not result.keeps_scores)
    if isinstance(result, DirectedResult) and result.lower_is_positive:
        variants += ["direction.score", *["direction.threshold"] * result.keeps_scores]
    say = Translator(say.language, flags=say.flags, variants=variants)
    say.own_words = policy_words(result.policy, say)
    return say


def _page(result: Result, say: Translator) -> Page:
    say = _translator(result, say)
    return with_versions(details_last(page_builder(result.command)(result, say)), result, say)
