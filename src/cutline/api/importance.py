"""`cutline.importance`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from cutline.api.command import command
from cutline.api.options import ReadingOptions, RoleOptions
from cutline.api.report import Report
from cutline.io.arguments import PathLike
from cutline.io.roles import Column, Data
from cutline.models.importance import importance_of
from cutline.schema.importance import ImportanceResult


class ImportanceOptions(ReadingOptions, RoleOptions, total=False):
    policy: PathLike | Mapping[str, Any] | None
    confidence: float | None
    fp_cost: Column
    fn_cost: Column
    beta: float | None


@command
def importance(
    model: Any,
    X: Data,
    y: Column,
    *,
    metric: str | None = None,
    repeats: int = 5,
    groups: Mapping[str, Sequence[str]] | Sequence[Sequence[str]] | None = None,
    features: Sequence[str] | None = None,
    threshold: float | None = None,
    seed: int = 0,
    **options: Unpack[ImportanceOptions],
) -> Report[ImportanceResult]:
    """Which columns does this model rely on? Measured by shuffling each, on rows it was not fitted on.

    `model` is a fitted estimator, pipeline or booster, or a function from rows to scores. `y` is the
    labels or their column in `X`. `metric` is average precision by default, and macro F1 for several
    classes. The columns of each of `groups` are shuffled together.
    """
    return Report(importance_of(model, X, y, metric, repeats, groups, features, threshold, seed, options))
