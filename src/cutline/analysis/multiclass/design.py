"""The sampling design of rows with several classes, by the same methods as for two."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cutline.analysis.binary.design import Sampling, Scope, rows_of
from cutline.analysis.multiclass.averages import Measured
from cutline.core.additive import Several
from cutline.core.arrays import Floats, ratio
from cutline.core.cases import Cases
from cutline.core.class_cases import ClassCases, class_key
from cutline.core.design import DesignEffect
from cutline.core.losses import log_losses
from cutline.data.multiclass.source import ClassSource

PREDICTED, SCORED = "predicted", "scored"


def class_sampling(source: ClassSource, names: Sequence[str]) -> Sampling:
    """Each class against the rest is a population twice: with its predictions as 0 and 1, and its scores."""
    keys = [class_key(name) for name in names]
    return Sampling(lambda work: source.fold(lambda cases: work(_populations(cases, keys))))


def _populations(cases: ClassCases, keys: Sequence[str]) -> Iterator[tuple[Hashable, Cases]]:
    places = {class_key(name): place for place, name in enumerate(cases.names)}
    for key in keys:
        place = places.get(key, -1)
        yield (PREDICTED, key), cases.against_rest(place, (cases.predicted == place).astype(np.float32))
        if cases.scores:
            yield (SCORED, key), cases.against_rest(place)


def under_design(
    source: ClassSource, figures: Mapping[Scope, tuple[Sequence[str], dict[str, Measured]]]
) -> dict[Scope, dict[str, Measured]]:
    """Widens figures over all classes for entities. Each scope's come with the names of its classes."""
    found, widened = source.fold(partial(_moments, dict(figures))).parts, {}
    for scope, (_, own) in figures.items():
        size = ratio(found[scope, None].entities, found[scope, None].rows)
        widened[scope] = {
            name: replace(one, spread=DesignEffect.of(found[scope, name], None, worst=size).widen(one.spread))
            if (scope, name) in found
            else one
            for name, one in own.items()
        }
    return widened


def _moments(figures: dict[Scope, tuple[Sequence[str], dict[str, Measured]]], cases: ClassCases) -> Several:
    parts = {}
    for scope, rows in rows_of(cases.design, list(figures)):
        names, own = figures[scope]
        places = {class_key(name): place for place, name in enumerate(names)}
        order = np.array([places.get(class_key(name), 0) for name in cases.names])
        actual, predicted = order[cases.actual[rows]], order[cases.predicted[rows]]
        design = cases.design[rows]
        influences: dict[str | None, Floats] = {None: np.ones(len(actual))}
        influences |= {
            name: one.influence[actual, predicted] for name, one in own.items() if one.influence is not None
        }
        if "log_loss" in own:
            influences["log_loss"] = log_losses(cases.given_to_actual)[rows] - own["log_loss"].value
        for name, influence in influences.items():
            parts[scope, name] = design.clusters.moments(
                influence, design.weight, design.weights_are_counts, None
            )
    return Several(parts)
