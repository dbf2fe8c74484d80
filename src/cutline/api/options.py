"""Options that several commands share, so that the same thing has the same name everywhere."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from cutline.errors import InputError
from cutline.io.arguments import PathLike
from cutline.io.roles import Column, Data
from cutline.language.catalog import LANGUAGES
from cutline.schema.formats import TimeUnit


class OutputOptions(TypedDict, total=False):
    output: Sequence[PathLike] | PathLike | None
    lang: str | None


class ReadingOptions(OutputOptions, total=False):
    encoding: str | None
    sheet: str | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy"] | None
    time_zone: str | None
    time_unit: TimeUnit | None
    missing: Sequence[str] | str | None
    drop_missing: bool
    no_header: bool
    labels: Data
    id: str | None
    spark: str | None


class PolicyOptions(TypedDict, total=False):
    policy: PathLike | Mapping[str, Any] | None
    require: Sequence[str] | Mapping[str, Any] | None
    confidence: float | None
    evidence: Literal["confidence", "observed"] | None
    approved_by: str | None


class GateOptions(PolicyOptions, ReadingOptions, total=False):
    """For every command that gives a verdict."""


class ThresholdOptions(TypedDict, total=False):
    min_recall: float | None
    min_precision: float | None
    max_alerts_per_day: float | None
    max_flagged_share: float | None
    fp_cost: Column
    fn_cost: Column
    optimize: str | None
    beta: float | None


class RoleOptions(TypedDict, total=False):
    positive: object
    weight: Column
    weights_are_counts: bool
    time: Column
    entity: Column


class SideColumnOptions(TypedDict, total=False):
    """For every command that searches the other columns."""

    ignore: Sequence[str] | str | None
    reveal: Sequence[str] | str | None


class BinaryOptions(GateOptions, ThresholdOptions, RoleOptions, total=False):
    """For every command that picks a threshold."""


class DiagnosingOptions(BinaryOptions, SideColumnOptions, total=False):
    """For `check`, `compare` and `train`."""


def checked_language(lang: Any) -> str | None:
    if lang is not None and str(lang)[:2].lower() not in LANGUAGES:
        raise InputError("command.language", lang=lang, known=LANGUAGES)
    return None if lang is None else str(lang)[:2].lower()
