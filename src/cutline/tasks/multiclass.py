"""What a policy says about classes, with each name checked against the data's."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Annotated

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.io.classes import MOST_CLASSES, ClassSource
from cutline.schema.multiclass import ClassGroup, Mistake, OneClass
from cutline.schema.policy import Limits, Policy, require_range
from cutline.stats import special
from cutline.stats.additive import Mergeable, MergedBy, NamedSummaries
from cutline.stats.arrays import Floats, ratio
from cutline.stats.counts import Counts
from cutline.stats.cumulative import CumulativeCounter
from cutline.stats.cuts import ScoreSummary
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import Estimate
from cutline.stats.groups import SomeEntities, members, value_groups
from cutline.stats.means import Mean, log_losses
from cutline.stats.metrics import METRICS, Metric, estimate, find_metric
from cutline.stats.multiclass import (
    ClassMatrix,
    Measured,
    accuracy,
    mean_of_counts,
    mean_of_rankings,
    measured_mcc,
    money,
    weighted_mean,
)
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases, ClassCases, class_key
from cutline.tasks.binary import BinaryEvidence
from cutline.tasks.design import SampledRows, Sampling, Scope, expect, rows_of

_SCORE = METRICS["f1"]
OVERALL: dict[str, Metric] = {
    **dict.fromkeys(("macro_f1", "micro_f1", "weighted_f1", "business_f1", "macro_recall"), _SCORE),
    **{
        name: METRICS[name] for name in ("accuracy", "mcc", "roc_auc", "average_precision", "cost", "savings")
    },
    "log_loss": replace(_SCORE, higher_is_better=False, range=(0, math.inf)),
}

ROUNDING = 0.021  # how far from 1 probabilities may add up, having been written with few digits

PREDICTED, SCORED = "predicted", "scored"

RANKING = ("roc_auc", "average_precision")
MOST_MISTAKES = 10

MOST_CELLS = MOST_CLASSES**2  # of all the matrices of a column's groups


@dataclass(frozen=True)
class ClassPolicy:
    policy: Policy
    names: Sequence[str]

    def place(self, name: object) -> int:
        if class_key(name) not in self._places:
            known = [*self.names[:12], *["…"] * (len(self.names) > 12)]
            hint = did_you_mean(str(name), self.names)
            raise InputError("multiclass.error.unknown_class", name=name, hint=hint, known=known)
        return self._places[class_key(name)]

    @cached_property
    def weights(self) -> Floats:
        """Each class's business weight: 1 unless the policy says otherwise."""
        weights = np.ones(len(self.names))
        for name, weight in self.policy.classes.weights.items():
            require_range(weight, (0, math.inf), name, "[classes.weights]")
            weights[self.place(name)] = weight
        if not weights.any():
            raise InputError("multiclass.error.no_weight")
        return weights

    @cached_property
    def costs(self) -> Floats | None:
        """Actual classes down and predicted ones across. An error that the policy does not price costs 1."""
        if not self.policy.classes.cost:
            return None
        costs = 1 - np.eye(len(self.names))
        for actual, row in self.policy.classes.cost.items():
            for predicted, cost in row.items():
                require_range(cost, (0, math.inf), f"{actual}.{predicted}", "[classes.cost]")
                if cost and self.place(actual) == self.place(predicted):
                    raise InputError("multiclass.error.cost_of_right", name=actual)
                costs[self.place(actual), self.place(predicted)] = cost
        return costs

    def lines(self, singled_out: int | None) -> tuple[dict[str, Limits], dict[int, dict[str, Limits]]]:
        """The lines on averages, and on each class.

        A binary metric such as `recall` binds the class that is `singled_out`, or else all that count.
        """
        counted = np.flatnonzero(self.weights).tolist() if singled_out is None else [singled_out]
        overall: dict[str, Limits] = {}
        each: dict[int, dict[str, Limits]] = {place: {} for place in counted}
        named = [(name, table) for name, table in self.policy.classes.require.items()]
        for written, lines in self.policy.require.items():
            if written not in OVERALL and find_metric(written):
                for place in counted:
                    each[place][written] = lines
            elif "." in written:
                name, _, metric = written.rpartition(".")
                named.append((name, {metric: lines}))
            else:
                overall[written] = lines
        for name, table in named:
            each.setdefault(self.place(name), {}).update({m.strip().lower(): one for m, one in table.items()})
        return overall, each

    @cached_property
    def _places(self) -> dict[str, int]:
        return {class_key(name): place for place, name in enumerate(self.names)}


@dataclass(frozen=True)
class ClassSummary(Mergeable):
    matrix: ClassMatrix
    surveys: dict[str, ScoreSummary]  # by class key, where there are scores
    log_loss: Mean | None
    are_probabilities: Annotated[bool, MergedBy(min)]
    has_entities: Annotated[bool, MergedBy(max)]

    @staticmethod
    def of(cases: ClassCases) -> "ClassSummary":
        surveys = {
            class_key(cases.names[place]): ScoreSummary.of(cases.against_rest(place))
            for place in range(len(cases.scores))
        }
        matrix, has_entities = ClassMatrix.of(cases), cases.entity is not None
        in_range = all(survey.in_probability_range for survey in surveys.values())
        if not (surveys and in_range and np.all(np.abs(sum(cases.scores, np.zeros(1)) - 1) <= ROUNDING)):
            return ClassSummary(matrix, surveys, None, False, has_entities)
        losses = Mean.of(log_losses(cases.given_to_actual), cases.weight, cases.unit)
        return ClassSummary(matrix, surveys, losses, True, has_entities)


def class_points(source: ClassSource, summary: ClassSummary, policy: Policy) -> list[Points]:
    """Each class as predicted, with the ranking that its scores give, where there are any."""
    matrix, surveys = summary.matrix, summary.surveys
    tallies = source.aggregate(partial(_tallies, surveys)).parts if surveys else {}
    sampling, points = class_sampling(source, matrix.names) if summary.has_entities else None, []
    for place, key in enumerate(map(class_key, matrix.names)):
        at = Points(matrix.cells(place), beta=policy.beta)
        design = SampledRows(sampling, Scope((PREDICTED, key)), None, 1.0) if sampling else None
        if tallies:
            scored = BinaryEvidence(surveys[key], tallies.pop(key), policy)
            whole = scored.at(-1)
            at = replace(
                at, ranking=whole.ranking, ranking_squares=whole.ranking_squares, cells_at=whole.cells_at
            )
            design = design and replace(design, ranking=scored.ranking_and_unit, scores=Scope((SCORED, key)))
        points.append(replace(at, design=design))
        expect(points[-1], [METRICS["roc_auc"]] if at.ranking and matrix.rows[place] else [])
    return points


def _tallies(surveys: dict[str, ScoreSummary], cases: ClassCases) -> NamedSummaries:
    parts = {}
    for place, key in enumerate(map(class_key, cases.names)):
        parts[key] = CumulativeCounter(CumulativeCounter.cut_points(surveys[key].positive_scores))(
            cases.against_rest(place)
        )
    return NamedSummaries(parts)


def with_hard_ranking(at: Points) -> Points:
    """Predictions as the scores 1 and 0, so that they too can be held against chance."""
    tp, fp, fn, tn = at.counts
    steps = np.array([[1, 0], [tp, tp + fn], [fp, fp + tn], [fp, tn]])
    cells = at.cells.map(lambda cell: cell.inflated(METRICS["recall"].design_effect(at).factor))
    return Points(cells, ranking=Ranking(steps[0], steps[1], steps[2], steps[3], tp + fn, fp + tn))


def class_sampling(source: ClassSource, names: Sequence[str]) -> Sampling:
    """Each class against the rest is a population twice: with its predictions as 0 and 1, and its scores."""
    keys = [class_key(name) for name in names]
    return Sampling(lambda work: source.aggregate(lambda cases: work(_populations(cases, keys))))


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
    found, widened = source.aggregate(partial(_moments, dict(figures))).parts, {}
    for scope, (_, own) in figures.items():
        size = ratio(found[scope, None].entities, found[scope, None].rows)
        widened[scope] = {
            name: replace(
                one,
                distribution=DesignEffect.of(found[scope, name], None, cluster_size=size).widen(
                    one.distribution
                ),
            )
            if (scope, name) in found
            else one
            for name, one in own.items()
        }
    return widened


def _moments(
    figures: dict[Scope, tuple[Sequence[str], dict[str, Measured]]], cases: ClassCases
) -> NamedSummaries:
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
    return NamedSummaries(parts)


@dataclass(frozen=True)
class ClassFigures:
    summary: ClassSummary
    points: list[Points]
    terms: ClassPolicy
    source: ClassSource

    @cached_property
    def classes(self) -> dict[str, OneClass]:
        matrix, confidence = self.summary.matrix, self.terms.policy.confidence
        names = ("precision", "recall", "f1", *(RANKING if self.summary.surveys else ()))
        return {
            name: OneClass(rows, at.counts.plain(), {m: estimate(METRICS[m], at, confidence) for m in names})
            for name, rows, at in zip(matrix.names, matrix.rows.tolist(), self.points, strict=True)
        }

    @cached_property
    def overall(self) -> dict[str, Measured]:
        """The figures that this data and policy allow."""
        summary, matrix, alpha = self.summary, self.summary.matrix, self.terms.policy.alpha
        found = {
            name: mean_of_counts(metric, matrix, weights, alpha)
            for name, (metric, weights) in self._means.items()
        }
        found |= dict.fromkeys(("micro_f1", "accuracy"), accuracy(matrix))
        found["mcc"] = measured_mcc(matrix, alpha)
        if summary.surveys:
            found |= {name: mean_of_rankings(self._each(name), alpha) for name in RANKING}
        if summary.are_probabilities and summary.log_loss:
            found["log_loss"] = Measured(summary.log_loss.value, summary.log_loss.of_losses())
        if self.terms.costs is not None:
            found |= money(matrix, self.terms.costs)
        return (
            under_design(self.source, {Scope(): (matrix.names, found)})[Scope()]
            if summary.has_entities
            else found
        )

    def against_chance(self) -> Measured:
        if "roc_auc" in self.overall:
            return self.overall["roc_auc"]
        policy = self.terms.policy
        parts = [estimate(METRICS["roc_auc"], with_hard_ranking(at), policy.confidence) for at in self.points]
        return mean_of_rankings(parts, policy.alpha)

    def metrics(self) -> dict[str, Estimate]:
        reasons = dict.fromkeys((*RANKING, "log_loss"), "no_scores")
        reasons |= {"mcc": "one_prediction", "savings": "free_baseline", "business_f1": "no_positives"}
        if self.summary.surveys:
            reasons["log_loss"] = "not_probabilities"
        found = {}
        for name, traits in OVERALL.items():
            if (one := self.overall.get(name)) and math.isfinite(one.value):
                found[name] = Estimate.within(
                    one.value, one.distribution, self.terms.policy.confidence, traits.range
                )
            elif one or name in (*RANKING, "log_loss"):
                found[name] = Estimate(math.nan, reason=reasons[name])
        return found

    def baselines(self) -> dict[str, dict[str, float]]:
        """What guessing is expected to give: always one class, by the classes' shares, or evenly."""
        actual, costs = self.summary.matrix.counts.positives, self.terms.costs
        shares, places = actual / actual.sum(), np.arange(len(actual))
        guesses = {"majority": places == actual.argmax(), "stratified": shares}
        guesses["uniform"] = np.full(len(actual), 1 / len(actual))
        if costs is not None:
            guesses["cheapest"] = places == np.argmin(actual @ costs)
        return {name: self._guessing(guess.astype(np.float64), shares) for name, guess in guesses.items()}

    def costliest(self) -> list[Mistake]:
        """By cost where there are costs, and else by count."""
        matrix, costs = self.summary.matrix, self.terms.costs
        harm = (matrix.sums * (1 - np.eye(len(matrix.names)) if costs is None else costs)).ravel()
        cells = np.flatnonzero(harm >= np.sort(harm)[-MOST_MISTAKES:][0].clip(np.finfo(float).tiny))
        mistakes = []
        for cell in cells[np.argsort(-harm[cells], kind="stable")][:MOST_MISTAKES]:
            actual, predicted = (matrix.names[place] for place in divmod(cell, len(matrix.names)))
            cost = None if costs is None else float(harm[cell])
            mistakes.append(Mistake(actual, predicted, float(matrix.sums.flat[cell]), cost))
        return mistakes

    def confusion(self) -> dict[str, dict[str, float]]:
        matrix = self.summary.matrix
        names, is_whole = np.array(matrix.names, dtype=object), not (matrix.sums % 1).any()
        return {
            actual: dict(zip(names[row > 0].tolist(), row[row > 0].tolist(), strict=True))
            for actual, row in zip(names, matrix.sums.astype(np.int64 if is_whole else float), strict=True)
        }

    @property
    def _means(self) -> dict[str, tuple[str, Floats | None]]:
        """Each mean's metric and weights, `None` standing for the classes' rows."""
        equal = np.ones(len(self.points))
        means = {"macro_f1": ("f1", equal), "weighted_f1": ("f1", None), "macro_recall": ("recall", equal)}
        return means | (
            {"business_f1": ("f1", self.terms.weights)} if self.terms.policy.classes.weights else {}
        )

    def _each(self, metric: str) -> list[Estimate]:
        return [one.metrics[metric] for one in self.classes.values()]

    def _guessing(self, guess: Floats, shares: Floats) -> dict[str, float]:
        at = Points.of(Counts(*(g * s for g in (guess, 1 - guess) for s in (shares, 1 - shares))))
        found = {
            name: weighted_mean(METRICS[metric].value(at), shares if weights is None else weights)
            for name, (metric, weights) in self._means.items()
        }
        found |= dict.fromkeys(("micro_f1", "accuracy"), float(guess @ shares))
        found |= {"roc_auc": 0.5, "average_precision": 1 / int(np.count_nonzero(shares))}
        loss = -float(special.xlogy(shares, guess).sum())
        found["log_loss"] = loss if math.isfinite(loss) else math.nan
        if self.terms.costs is not None:
            found["cost"] = float(self.summary.matrix.counts.positives @ self.terms.costs @ guess)
        return found


@dataclass(frozen=True)
class _Part(Mergeable):
    matrix: ClassMatrix
    entities: SomeEntities | None


def class_groups(source: ClassSource, policy: Policy) -> dict[str, list[ClassGroup]]:
    if not source.by:
        return {}
    groups, figures, has_entities = [], {}, False
    for column, parts in source.aggregate(_matrices).parts.items():
        sizes = [(value, int(part.matrix.rows.sum()), part.entities) for value, part in parts.items()]
        for scope, values in value_groups(column, sizes):
            part, key = reduce(add, map(parts.get, values)), Scope(None, column, values)
            figures[key] = part.matrix.names, _figures(part.matrix, policy)
            has_entities = part.entities is not None
            groups.append((scope, key, int(part.matrix.rows.sum())))
    measured = (
        under_design(source, figures) if has_entities else {key: one for key, (_, one) in figures.items()}
    )
    found: dict[str, list[ClassGroup]] = {}
    for scope, key, rows in groups:
        metrics = {
            name: Estimate.within(one.value, one.distribution, policy.confidence, OVERALL[name].range)
            for name, one in measured[key].items()
        }
        found.setdefault(scope["column"], []).append(ClassGroup(scope, rows, metrics))
    return found


def _matrices(cases: ClassCases) -> NamedSummaries:
    parts, classes = {}, len(cases.names)
    for column, levels in cases.groups.items():
        groups, most = members(column, levels), MOST_CELLS // classes**2
        if len(levels.names) > most:
            raise InputError("multiclass.error.too_many_groups", column=column, classes=classes, most=most)
        parts[column] = {
            value: _Part(ClassMatrix.of(cases.predictions_of(rows)), SomeEntities.of(cases.entity, rows))
            for value, rows in groups
        }
    return NamedSummaries(parts)


def _figures(matrix: ClassMatrix, policy: Policy) -> dict[str, Measured]:
    macro_f1 = mean_of_counts("f1", matrix, (matrix.rows > 0).astype(float), policy.alpha)
    return {"accuracy": accuracy(matrix), "macro_f1": macro_f1}
