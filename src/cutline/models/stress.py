"""Applies a stress rule to feature rows."""

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.models.frame import Frame
from cutline.schema.policy import StressRule, change_of


def stressed(frame: Frame, place: int, rule: StressRule) -> Frame:
    """The pieces of a split amount are all alike, so one row stands for them."""
    column, change = frame.column(place), change_of(rule)
    is_numeric = column.dtype.is_numeric() or (rule.blank and column.dtype == pl.Boolean)
    is_numeric &= not frame.is_category(place)
    if change in ("set", "blank") and not is_numeric:
        return frame.with_constant(place, _fitting(rule, column))
    if not is_numeric:
        raise InputError("stress.error.not_numbers", column=rule.column, change=change)
    if isinstance(rule.set, str):
        raise InputError("stress.error.wrong_kind", column=rule.column, value=rule.set)
    values = column.cast(pl.Float32 if column.dtype == pl.Float32 else pl.Float64).to_numpy()
    if change in ("set", "blank"):
        return frame.with_numbers(place, np.full_like(values, np.nan if rule.set is None else rule.set))
    scale = 1 / rule.split if rule.split else 1 if rule.scale is None else rule.scale
    return frame.with_numbers(place, values * scale + (rule.shift or 0))


def _fitting(rule: StressRule, column: pl.Series) -> object:
    """The rule's value, if it is of the column's kind: text for text, and true or false for a switch."""
    kinds = bool if column.dtype == pl.Boolean else (int, float) if column.dtype.is_numeric() else str
    if rule.set is not None and (column.dtype.is_temporal() or not isinstance(rule.set, kinds)):
        raise InputError("stress.error.wrong_kind", column=rule.column, value=rule.set)
    return rule.set
