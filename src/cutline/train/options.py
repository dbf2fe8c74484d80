"""The options of `train`: where to split the rows, how to weigh them, and the learners' settings."""

import math
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError, did_you_mean
from cutline.io.arguments import by_name, listed
from cutline.io.table import Table
from cutline.language.catalog import Translator
from cutline.language.numbers import parse_number
from cutline.schema.formats import Formats
from cutline.stats.arrays import Floats, Ints, Values
from cutline.stats.rows import Levels, class_key
from cutline.train.splitting import SplitPlan
from cutline.train.table import Labelled

_UNITS = {"": "days", "d": "days", "w": "weeks", "h": "hours", "min": "minutes", "s": "seconds"}

# Each setting's default, lowest and highest value. Whole limits ask for a whole number.
SETTINGS: dict[str, tuple[float | None, float, float]] = {
    "n_estimators": (300, 1, 10_000),
    "max_depth": (6, 1, 20),
    "learning_rate": (0.05, 1e-6, 1.0),
    "subsample": (0.8, 0.01, 1.0),
    "colsample_bytree": (0.8, 0.01, 1.0),
    "early_stopping_rounds": (20, 0, 10_000),
    "min_child_weight": (None, 0.0, 1e6),
    "reg_lambda": (5, 0.0, 1e6),
    "reg_alpha": (None, 0.0, 1e6),
    "gamma": (None, 0.0, 1e6),
    "max_delta_step": (None, 0.0, 1e6),
    "max_bin": (None, 2, 4096),
    "C": (None, 1e-6, 1e6),
}
ALIASES = {
    "trees": "n_estimators",
    "num_boost_round": "n_estimators",
    "depth": "max_depth",
    "rate": "learning_rate",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "c": "C",
}


def split_plan(given: Labelled, options: Mapping[str, Any]) -> SplitPlan:
    order, ordered, gap = given.order, options.get("ordered"), options.get("gap")
    dates = [options.get(name) for name in ("validation_from", "test_from")]
    if ordered and order is not None:
        raise InputError("train.error.time_and_ordered")
    if order is None and (dates != [None, None] or (gap is not None and not ordered)):
        raise InputError("train.error.needs_time")
    validation, test = (
        number_within(0.2 if options.get(name) is None else options[name], 0.01, 0.45, name)
        for name in ("validation_share", "test_share")
    )
    first, second = (None if date is None else _moment(date, given) for date in dates)
    if first is not None and second is not None and first >= second:
        raise InputError("train.error.dates_reversed")
    return SplitPlan(
        "ordered" if ordered else "stratified" if order is None else "time",
        (1 - validation - test, validation, test),
        np.arange(len(given.table)) if ordered else order,
        (first, second),
        None if gap is None else _gap(gap, bool(given.roles.time)),
        given.cases.entity,
        int(number_within(options.get("seed") or 0, 0, 2**31 - 1, "seed")),
    )


def _moment(date: Any, given: Labelled) -> Values:
    reading = given.table.reading.like(Formats({"date": given.formats[str(given.roles.time)]}))
    table = Table(pl.DataFrame({"date": [str(date)]}), reading=reading)
    try:
        moment = (table.times if given.roles.time else table.numbers)("date")[0]
    except InputError:
        moment = np.nan
    if np.isnan(moment):
        raise InputError("train.error.date", value=date)
    if not given.order.min() < moment <= given.order.max():
        ends = (str(end)[:19].replace("T", " ") for end in (given.order.min(), given.order.max()))
        raise InputError("train.error.date_outside", value=date, first=next(ends), last=next(ends))
    return moment


def _gap(gap: Any, is_time: bool) -> Values:
    if is_time and isinstance(gap, timedelta) and gap >= timedelta(0):
        return np.timedelta64(gap)
    found = re.fullmatch(
        r"(\d{1,5}(?:\.\d+)?|\d+(?=$)) ?(d|w|h|min|s|)(?:ays?|eeks?|ours?)?", str(gap).lower()
    )
    if not found or (found[2] and not is_time) or (is_time and float(found[1]) > 1e5):
        raise InputError("train.error.gap", value=gap)
    return np.timedelta64(timedelta(**{_UNITS[found[2]]: float(found[1])})) if is_time else float(found[1])


def pairs_of(written: Any, option: str) -> dict[str, Any]:
    """A dict, or `name=value` once or repeatedly."""
    if isinstance(written, Mapping):
        return {str(name): value for name, value in written.items()}
    for text in listed(written):
        if "=" not in str(text):
            raise InputError(f"train.error.bad_{option}", text=text)
    return by_name(
        (str(text).rpartition("=")[::2] for text in listed(written)), Translator()("policy.options")
    )


def row_factors(given: Labelled, training: Ints, class_weight: Any, oversample: Any) -> Floats:
    """How many times each row counts in fitting."""
    labels, factors = given.labels, np.ones(len(given.table))
    if listed(class_weight) == ["balanced"]:
        sizes = np.bincount(labels.codes[training], given.weight[training])
        factors *= (sizes.max() / sizes)[labels.codes]
    else:
        for name, weight in pairs_of(class_weight, "class_weight").items():
            rows = _rows_with(labels, name, training, str(given.roles.label))
            factors[rows] *= number_within(weight, 0.001, 1e4, "class_weight")
    for text in listed(oversample):
        if not (found := re.fullmatch(r"(?:([^=]+)=)?(.+):([^:]+)", str(text))):
            raise InputError("train.error.bad_oversample", text=text)
        column = given.table.resolve(found[1] or given.roles.label)
        rows = _rows_with(given.table.levels(column), found[2], training, column)
        factors[rows] *= number_within(found[3], 1.0, 1e4, "oversample")
    return factors


def _rows_with(levels: Levels, value: str, training: Ints, column: str) -> Values:
    places = [place for place, name in enumerate(levels.names) if class_key(name) == class_key(value)]
    rows = np.isin(levels.codes, places)
    if not rows[training].any():
        hint = "" if places else did_you_mean(value, levels.names[:1000])
        raise InputError("train.error.no_such_rows", column=column, value=value, hint=hint)
    return rows


def params_of(given: Mapping[str, Any]) -> dict[str, float]:
    params = {}
    for spelled, value in given.items():
        key = str(spelled).strip().lower().replace("-", "_")
        if (name := ALIASES.get(key, key)) not in SETTINGS:
            hint = did_you_mean(name, SETTINGS)
            raise InputError("train.error.unknown_param", name=spelled, hint=hint, known=list(SETTINGS))
        if name in params:
            raise InputError("record.twice", source="--param", key=name)
        _, low, high = SETTINGS[name]
        params[name] = number_within(value, low, high, name)
    return {name: default for name, (default, _, _) in SETTINGS.items() if default is not None} | params


def number_within(value: Any, low: float, high: float, name: str) -> float:
    """Whole limits ask for a whole number."""
    try:
        number = parse_number(value) if isinstance(value, str) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    is_whole = isinstance(low, int)
    if not low <= number <= high or (is_whole and not number.is_integer()):
        kind = "whole" if is_whole else "any"
        raise InputError("train.error.range", name=name, value=value, low=low, high=high, kind=kind)
    return int(number) if is_whole else number
