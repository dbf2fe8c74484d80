"""From a fitted model and the user's data to scored, validated rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.io.arguments import checked_threshold, listed
from cutline.io.binary import load
from cutline.io.headers import matches
from cutline.io.libraries import library_of
from cutline.io.opening import is_name, open_table
from cutline.io.roles import Data, Reading, Roles
from cutline.models.column_types import categories_of, categorised, typed, typed_variants
from cutline.models.frame import Frame
from cutline.models.model import Model, place_in
from cutline.stats.arrays import Bools, Floats
from cutline.stats.metric_names import own_name
from cutline.stats.metrics import Metric, as_objective, find_metric
from cutline.stats.rows import Cases
from cutline.tasks.binary import KNOWN
from cutline.tasks.requirements import named_metric

NEVER_FEATURES = ("label", "score", "predicted")
SELDOM_FEATURES = ("weight", "time", "entity")


@dataclass(frozen=True)
class ModelInputs:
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

    def on(self, data: Data, reading: Reading) -> "ModelInputs":
        """The same model and columns, on other rows."""
        names = [self.table.names[place] for place in self.places]

        def choose(table: Frame) -> list[int]:
            return [place_in(table, name, "model.error.missing_feature") for name in names]

        return _opened(self.model, data, reading, choose)


@dataclass(frozen=True)
class ScoredRows:
    inputs: ModelInputs  # the rows that count, one for each case
    cases: Cases  # with the model's scores
    every_score: Floats  # of all the rows that were given


def inputs_of(
    model: Model, data: Data, roles: Roles, reading: Reading, features: Sequence[str] | None = None
) -> ModelInputs:
    # A function picks what it needs by name. An estimator without names needs exactly its own columns.
    apart = NEVER_FEATURES + (SELDOM_FEATURES if model.method else ())
    named = [str(column) for role in apart if is_name(column := getattr(roles, role))]
    named += [reading.labels.id] if reading.labels and model.method else []

    def choose(table: Frame) -> list[int]:
        others = [found for name in named for found in matches(name, table.names)]
        return model.features(table, [str(name) for name in listed(features)], others)

    return _opened(model, data, reading, choose)


def score_rows(
    inputs: ModelInputs, data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False
) -> ScoredRows:
    """Validates the roles first, since the labels tell which of the model's classes to score."""
    unscored = replace(roles, score=np.zeros(len(inputs.table)), predicted=None)
    source = load(data, unscored, reading, one_class_ok=one_class_ok, in_memory=True)
    valid = source.valid
    if source.origin.positive:
        inputs = replace(inputs, model=inputs.model.with_positive(source.origin.positive))
    scores = inputs.scores()
    if valid.kept is None:
        return ScoredRows(inputs, replace(valid.cases, score=scores), scores)
    kept = replace(inputs, table=inputs.table.take(np.flatnonzero(valid.kept)))
    return ScoredRows(kept, replace(valid.cases, score=scores[valid.kept]), scores)


def decision_of(
    model: Model, frame: Frame, scores: Floats, given: Any, metric: str | None
) -> tuple[float | None, Bools | None]:
    """The given threshold, or else the model's own threshold and the rows that its `predict` flags.

    `metric` names a metric that cannot do without a decision.
    """
    if given is not None:
        return checked_threshold(given), None
    flagged = model.decisions(frame)
    threshold = model.own_threshold(scores, flagged)
    if threshold is None and flagged is None and metric:
        raise InputError("model.error.no_threshold", metric=metric)
    return threshold, flagged


def metric_for(name: str, roles: Roles) -> Metric:
    """One of our metrics, if the roles give what it needs. One that has an ideal gives its gap from that."""
    metric = named_metric(as_objective(own_name(name)), find_metric, KNOWN)
    needed = {"costs": roles.fn_cost, "time": roles.time, "tiers": roles.tier, "reference": None}
    if metric.needs in needed and needed[metric.needs] is None:
        raise InputError("policy.needs", name=name, needs=metric.needs)
    return metric


def _opened(model: Model, data: Data, reading: Reading, choose: Callable[[Frame], list[int]]) -> ModelInputs:
    """`choose` finds the model's columns. What has to be read reaches an estimator as pandas."""
    if data is None or "scipy" in library_of(data) or getattr(data, "ndim", 2) != 2:
        raise InputError("model.error.no_table")
    table = None
    if (frame := Frame.of(data)) is None:
        frame = typed(table := open_table(data, {}, reading))
    places = choose(frame)
    if model.method is None:
        return ModelInputs(model, frame, places)
    names = [frame.names[place] for place in places]
    text = [frame.names[place] for place in places if frame.is_text(place) or frame.is_category(place)]
    known = categories_of(model.fitted, names, text)
    if table is None:
        return ModelInputs(model, categorised(frame, known, is_read=False), places)
    return _unambiguous(
        [
            (ModelInputs(model, categorised(frame, known, is_read=True), places), as_text)
            for frame, as_text in typed_variants(table, names, known)
        ]
    )


def _unambiguous(candidates: list[tuple[ModelInputs, list[str]]]) -> ModelInputs:
    """The one reading of the columns that the model can score, or any of several that it scores alike."""
    scored: list[tuple[ModelInputs, set[str], Floats]] = []
    for inputs, as_text in candidates if len(candidates) > 1 else ():
        with suppress(InputError):
            scored.append((inputs, set(as_text), inputs.model.outputs(inputs.features)))
    if not scored:
        return candidates[0][0]  # scoring it will say what is wrong
    (first, first_text, outputs), *others = scored
    for _, other_text, other in others:
        if not np.allclose(outputs, other):
            raise InputError("model.error.column_types", columns=sorted(first_text ^ other_text))
    return first
