"""The metrics of clinical and credit work, against scikit-learn, pROC, dcurves and statsmodels."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from scipy import special, stats
from sklearn import metrics as sklearn
from sklearn.linear_model import LogisticRegression

import cutline
from cutline.stats import calibration
from cutline.stats.curve import curve_of
from cutline.stats.distributions import Folded, Normal, SkewedSum
from cutline.stats.influence import Placements
from cutline.stats.metrics import METRICS
from cutline.stats.paired import Unpaired
from cutline.stats.points import Points
from cutline.stats.probabilities import ProbabilitySums
from cutline.stats.rows import Cases
from cutline.stats.stability import NoncentralChiSquare
from tests.samples import risk_rows, scored_rows

POOR = {"label": "outcome", "positive": "Poor"}


def values(report, names):
    return {name: report.metrics[name].value for name in names}


@settings(max_examples=15)
@given(scored_rows())
def test_check_matches_scikit_learn(rows):
    y, s, w = rows
    p, weighted = special.expit(s), {"sample_weight": w}
    expected = {
        "youden": sklearn.balanced_accuracy_score(y, p >= 0.6, adjusted=True, **weighted),
        "balanced_accuracy": sklearn.balanced_accuracy_score(y, p >= 0.6, **weighted),
        "npv": sklearn.precision_score(~y, p < 0.6, zero_division=np.nan, **weighted),
        "fpr": sklearn.recall_score(~y, p >= 0.6, **weighted),
        "gini": 2 * sklearn.roc_auc_score(y, p, **weighted) - 1,
        "partial_auc": sklearn.roc_auc_score(y, p, max_fpr=0.1, **weighted),
        "partial_auc@0.35": sklearn.roc_auc_score(y, p, max_fpr=0.35, **weighted),
        "brier": sklearn.brier_score_loss(y, p, **weighted),
        "log_loss": sklearn.log_loss(y, p, **weighted),
        "observed_expected": np.average(y, weights=w) / np.average(p, weights=w),
    }
    report = cutline.check(y, p, weight=w, threshold=0.6, require={"partial_auc@0.35": 0.5})
    assert values(report, expected) == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_likelihood_ratios_and_the_slope_match_scikit_learn():
    rows, weight = risk_rows(bend=1.4), np.random.default_rng(1).uniform(0.5, 4, 3000)
    y, p = rows["label"], rows["score"]
    report = cutline.check(**rows, weight=weight, threshold=0.2)
    ratios = sklearn.class_likelihood_ratios(y, p >= 0.2, sample_weight=weight)
    assert tuple(values(report, ["lr_positive", "lr_negative"]).values()) == pytest.approx(ratios)
    fit = LogisticRegression(C=1e12, tol=1e-12).fit(special.logit(p)[:, None], y, weight)
    assert report.metrics["calibration_slope"].value == pytest.approx(fit.coef_[0, 0], rel=2e-5)


def test_published_values_of_proc(reference):
    """From pROC's test-coords.R and test-auc.R."""
    best = cutline.check(reference / "asah.csv", score="s100b", optimize="youden", **POOR)
    assert 0.19 < best.threshold <= 0.22  # no score lies between
    assert tuple(best.counts) == (26, 14, 15, 58)
    expected = {"sensitivity": 26 / 41, "specificity": 58 / 72, "ppv": 26 / 40, "npv": 58 / 73}
    assert values(best, expected) == pytest.approx(expected)
    for marker, area in (("wfns", 0.649693339038653), ("ndka", 0.530024247610897)):
        report = cutline.check(reference / "asah.csv", score=marker, **POOR)
        assert report.metrics["partial_auc"].value == pytest.approx(area)


def test_values_of_dcurves_and_statsmodels(reference):
    """As `dca` of dcurves 1.1.7 gave them, and `GLM` of statsmodels 0.15 with HC0 errors."""
    table = pl.read_csv(reference / "asah.csv")
    y, p = (
        (table["outcome"] == "Poor").to_numpy(),
        special.expit((0.9 * table["wfns"] + table["s100b"] - 3).to_numpy()),
    )
    report = cutline.check(y, p, threshold=0.2, require={"net_benefit@50%": 0})
    curve = report.frames["decision_curve"].filter(pl.col("risk").is_in([0.1, 0.2, 0.5, 0.7]))
    assert curve["model"].to_list() == pytest.approx([0.2920354, 0.2676991, 0.1150442, -0.0029499], abs=1e-7)
    assert curve["treat_all"].to_list() == pytest.approx(
        [0.2920354, 0.2035398, -0.2743363, -1.1238938], abs=1e-7
    )
    assert report.metrics["net_benefit"].value == pytest.approx(0.2676991)
    assert report.metrics["net_benefit@50%"].value == pytest.approx(
        (report.counts.tp - report.counts.fp) / 113
    )
    sums = ProbabilitySums.of(Cases(y, p))
    for name, value, error in (("slope", 0.849020, 0.145861), ("intercept", -0.296230, 0.271688)):
        found = getattr(calibration, f"calibration_{name}")(sums)
        assert (found.value, found.distribution().variance ** 0.5) == pytest.approx((value, error), abs=2e-5)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_decision_curve_flags_a_probability_that_equals_its_risk(kind):
    rows = risk_rows()
    y, cents = rows["label"], (100 * rows["score"]).round()
    for report in (
        cutline.check(y, (cents / 100).astype(kind)),
        cutline.check(y, ((100 - cents) / 100).astype(kind), lower_is_positive=True),
    ):
        curve = report.decision_curve
        expected = [
            np.mean((cents >= round(100 * risk, 6)) * np.where(y, 1, -risk / (1 - risk)))
            for risk in curve.risks
        ]
        assert curve.model == pytest.approx(expected)
    assert cutline.check(y, cents).decision_curve is None


@pytest.mark.parametrize(
    "name",
    [
        "brier",
        "log_loss",
        "ece",
        "calibration_slope",
        "calibration_intercept",
        "observed_expected",
        "partial_auc",
    ],
)
def test_influence_is_the_derivative_by_a_rows_weight(name):
    rows, metric = risk_rows(300), METRICS[name]
    y, p = rows["label"], rows["score"].round(2).clip(0.01)
    change = np.random.default_rng(0).normal(size=len(y)) * 1e-3

    def value(weight):
        sums = ProbabilitySums.of(Cases(y, p, weight=weight))
        return metric.value(Points(None, ranking=curve_of(y, p, weight), probabilities=sums))

    cases = Cases(y, p)
    if metric.statistic:
        influence = metric.statistic(ProbabilitySums.of(cases)).influence(cases)
    else:
        influence = Placements(cases, curve_of(y, p)).of(metric.influence)
    assert influence @ change == pytest.approx((value(1 + change) - value(1 - change)) / 2, rel=0.01)


@pytest.mark.parametrize(
    "distribution",
    [
        SkewedSum(3, 2, 0.1, 0.7, 0.2),
        Folded(Normal(1.5, 0.1), 1),
        NoncentralChiSquare(0.3, 0.004, 0.002, 9),
        Unpaired(Normal(1, 0.1), SkewedSum(3, 2, 0.1, 0.7)),
    ],
)
def test_limits_are_where_p_values_reach_the_tail(distribution):
    low, high = distribution.limits(0.05)
    assert (distribution.p_at_most(low), distribution.p_at_least(high)) == pytest.approx(
        (0.05, 0.05), abs=1e-3
    )


def test_limits_are_near_the_exact_ones():
    for count in (0, 3, 40):
        assert SkewedSum(count, count, 0, 1).limits(0.05)[1] == pytest.approx(
            stats.gamma.ppf(0.95, count + 1), abs=0.3
        )
    low, high = NoncentralChiSquare(60, 1, 1, 9).limits(0.05)
    assert [stats.ncx2.cdf(60, 9, one) for one in (low, high)] == pytest.approx([0.95, 0.05], abs=0.005)


def test_psi_is_on_the_deciles_of_the_validation_data():
    before, after = risk_rows(seed=1), risk_rows(shift=0.4)
    edges = np.sort(before["score"])[300::300]
    old, new = (np.bincount(edges.searchsorted(one["score"], "right")) / 3000 for one in (before, after))
    report = cutline.check(after, label="label", score="score", validation=before)
    assert report.metrics["psi"].value == pytest.approx((new - old) @ np.log(new / old), rel=0.02)
    assert "psi" not in cutline.check(**after).metrics


def test_predictive_values_at_another_rate_follow_bayes_rule():
    report = cutline.check(**risk_rows(), threshold=0.2, what_if_rate=0.01)
    (now, rare), (recall, specificity) = (
        report.what_if.rates,
        values(report, ["recall", "specificity"]).values(),
    )
    assert rare.npv.value == pytest.approx(0.99 * specificity / (0.99 * specificity + 0.01 * (1 - recall)))
    assert now.npv.high < rare.npv.low < rare.npv.value < rare.npv.high
    assert (now.npv.low, now.npv.high) == pytest.approx(
        (report.metrics["npv"].low, report.metrics["npv"].high)
    )


@pytest.mark.parametrize(
    ("scores", "name", "reason"),
    [
        ([0.1, 0.2, 0.8, 0.9], "calibration_slope", "no_overlap"),
        ([0.3] * 4, "calibration_slope", "no_overlap"),
        ([0.1, 0.2, 0.8, 0.9], "lr_positive", "no_false_alarms"),
        ([0.0] * 4, "observed_expected", "none_expected"),
    ],
)
def test_undefined_values_say_why(scores, name, reason):
    assert cutline.check([0, 0, 1, 1], scores, threshold=0.5).metrics[name].reason == reason
