"""From a fitted model and the user's data to scored, validated rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.analysis.binary.demands import KNOWN
from cutline.analysis.requirements import named_metric
from cutline.commands.inputs.binary import checked_threshold
from cutline.commands.options import listed
from cutline.core.arrays import Floats
from cutline.core.cases import Cases
from cutline.core.errors import InputError
from cutline.core.libraries import library_of
from cutline.core.metrics import Metric, find_metric
from cutline.data.binary.load import load_in_memory
from cutline.data.headers import matches
from cutline.data.opening import is_name, open_table
from cutline.data.roles import Data, Reading, Roles
from cutline.models.fitted import Model, place_in
from cutline.models.frame import Frame

NEVER_FEATURES = ("label", "score", "predicted")
SELDOM_FEATURES = ("weight", "time", "entity")


@dataclass(frozen=True)
class Inputs:
    """A model, and every column of the rows that it is to score."""

    model: Model
    table: Frame
    places: list[int]  # of the model's own columns

    @property
    def features(self) -> Frame:
        return self.model.arranged(self.table.select(self.places))

    def scores(self) -> Floats:
        return self.model.scores(self.features)

    def place_of(self, column: str, missing: str) -> int:
        """In `table`, where an array's columns also go by the model's names."""
        if self.table.is_array and self.model.names:
            return self.places[place_in(Frame(None, self.model.names), column, missing)]
        return place_in(self.table, column, missing)

    def on(self, data: Data, reading: Reading) -> "Inputs":
        """The same model and columns, on other rows."""
        table = _table_of(self.model, data, reading)
        names = [self.table.names[place] for place in self.places]
        places = [place_in(table, name, "model.error.missing_feature") for name in names]
        return Inputs(self.model, self.model.categorised(table, places), places)


@dataclass(frozen=True)
class Scored:
    inputs: Inputs  # the rows that count, one for each case
    cases: Cases  # with the model's scores
    every_score: Floats  # of all the rows that were given


def inputs_of(
    model: Model, data: Data, roles: Roles, reading: Reading, features: Sequence[str] | None = None
) -> Inputs:
    table = _table_of(model, data, reading)
    # A function picks what it needs by name. An estimator without names needs exactly its own columns.
    apart = NEVER_FEATURES + (SELDOM_FEATURES if model.method else ())
    named = [str(column) for role in apart if is_name(column := getattr(roles, role))]
    others = [found for name in named for found in matches(name, table.names)]
    places = model.features(table, [str(name) for name in listed(features)], others)
    return Inputs(model, model.categorised(table, places), places)


def score_rows(
    inputs: Inputs, data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False
) -> Scored:
    """Validates the roles first, since the labels tell which of the model's classes to score."""
    unscored = replace(roles, score=np.zeros(len(inputs.table)), predicted=None)
    valid = load_in_memory(data, unscored, reading, one_class_ok=one_class_ok).valid
    if valid.classes.positive:
        inputs = replace(inputs, model=inputs.model.towards(valid.classes.positive))
    scores = inputs.scores()
    if valid.kept is None:
        return Scored(inputs, replace(valid.cases, score=scores), scores)
    kept = replace(inputs, table=inputs.table.take(np.flatnonzero(valid.kept)))
    return Scored(kept, replace(valid.cases, score=scores[valid.kept]), scores)


def threshold_for(model: Model, scores: Floats, given: Any, metric: str | None) -> float | None:
    """The given threshold or the model's own. `metric` names a metric that cannot do without."""
    threshold = model.own_threshold(scores) if given is None else checked_threshold(given)
    if threshold is None and metric:
        raise InputError("model.error.no_threshold", metric=metric)
    return threshold


def metric_for(name: str, roles: Roles) -> Metric:
    """One of our metrics, if the roles give what it needs."""
    metric = named_metric(name, find_metric, KNOWN)
    needed = {"costs": roles.fn_cost, "time": roles.time, "tiers": roles.tier}
    if metric.needs in needed and needed[metric.needs] is None:
        raise InputError("policy.needs", name=name, needs=metric.needs)
    return metric


def _table_of(model: Model, data: Data, reading: Reading) -> Frame:
    if data is None or "scipy" in library_of(data) or getattr(data, "ndim", 2) != 2:
        raise InputError("model.error.no_table")
    table = Frame.of(data)
    return model.from_file(Frame.read(open_table(data, {}, reading))) if table is None else table
