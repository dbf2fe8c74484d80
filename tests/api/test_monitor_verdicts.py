"""What `monitor` must not let pass as green, and what it says of its limits. The weeks are synthetic."""

from dataclasses import replace

import polars as pl
import pytest
from scipy import stats

import cutline
from cutline.language.catalog import Translator
from cutline.schema.policy import Stress
from tests.api.live_samples import DECISION, decided, error_of, live, unlabelled

GOOD = 0.87
LANGUAGES = pytest.mark.parametrize("lang", ["en", "zh"])


@pytest.fixture(scope="module")
def saved():
    lines = {"recall": {"green": 0.75, "red": 0.65}, "precision": 0.3, "alerts_per_day": 40}
    return decided(policy={"require": lines})


def ending_in(*caught, weeks=6):
    """Good weeks, and then those in which exactly `caught` of the 100 positives are flagged."""
    rows = live([GOOD] * weeks)
    for week, count in enumerate(caught, weeks - len(caught)):
        place = pl.int_range(pl.len()) - 1000 * week
        score = pl.when(place < count).then(pl.col("p").clip(0.5)).otherwise(pl.col("p").clip(0, 0.49))
        rows = rows.with_columns(p=pl.when(place.is_between(0, 99)).then(score).otherwise("p"))
    return rows


def said(report):
    return " ".join(report.page().blocks[0].reasons)


@pytest.mark.parametrize("caught", range(52, 64))
def test_good_weeks_before_a_week_do_not_soften_its_verdict(saved, caught):
    rows = ending_in(caught)
    assert cutline.monitor(saved, rows).verdict == cutline.monitor(saved, rows.tail(1000)).verdict


@pytest.mark.parametrize(
    ("caught", "reds"),
    [
        ([55, 70, 69, 70, 71, 69, 70, 77], "rrrrrrrr"),  # 77 is within the luck of a week at 70
        ([55, 70, 69, 70, 71, 69, 70, 87, 87], "rrrrrrr.."),
        ([55, 56, 78, 64, 64], "rr.rr"),  # too mild for a new alarm
        ([30, 30, 76, 73, 75, 74], "rr...."),  # back at its line, give or take
        ([30, 30, 76, 70, 69, 68], "rr...r"),  # P(215 or fewer of 300) is 0.10, and P(283 of 400) 0.03
    ],
)
def test_a_red_ends_only_with_a_recovery_that_is_clear_and_lasts(saved, caught, reds):
    periods = cutline.monitor(saved, ending_in(*caught, weeks=len(caught))).periods
    assert "".join("r" if one.verdict == "red" else "." for one in periods) == reds


def test_one_week_far_under_its_line_is_red(saved):
    assert 1e-5 < stats.binom.cdf(56, 100, 0.75) < 3e-5
    assert cutline.monitor(saved, ending_in(56)).verdict == "red"


@LANGUAGES
def test_a_latest_mature_period_surely_past_a_red_line_is_yellow_and_named(lang):
    saved = decided(policy={"require": {"recall": {"green": 0.75, "red": 0.68}}})
    assert stats.binom.cdf(59, 100, 0.68) < 0.05 < stats.binom.cdf(60, 100, 0.68)
    assert cutline.monitor(saved, ending_in(60)).verdict == "green"
    rows, after = ending_in(59), live([GOOD] * 7).tail(1000)
    for later in (after.clear(), unlabelled(after, pl.lit(True)), after.sort("ts").head(100)):
        found = cutline.monitor(saved, pl.concat([rows, later]), lang=lang)
        assert (found.exit_code, found.periods[5].verdict) == (3, "yellow")
        assert all(part in said(found) for part in ("59.0%", "68%", "2026-02-09"))
    assert cutline.show(found.to_dict(), lang=lang).to_html() == found.to_html()
    assert cutline.monitor(saved, pl.concat([rows, after])).verdict == "green"


def test_a_red_line_next_to_the_green_one_does_not_cry_wolf():
    saved = decided(policy={"require": {"recall": {"green": 0.8, "red": 0.79}}})
    assert stats.binom.cdf(71, 100, 0.79) < 0.05
    assert cutline.monitor(saved, ending_in(71)).verdict == "green"


@LANGUAGES
def test_drift_of_a_cost_column_is_yellow(lang):
    cents = live([GOOD] * 2).with_columns(pl.col("amount") * 100)
    assert cutline.monitor(decided(min_recall=0.7), cents).verdict == "green"
    found = cutline.monitor(decided(fp_cost=2000, fn_cost="amount"), cents, lang=lang)
    assert (found.periods[-1].verdict, found.exit_code) == ("yellow", 3)
    assert "amount" in said(found)


def blind_in(rows, *cities):
    city = pl.col("channel").replace_strict(dict(enumerate(["Oslo", "Rome", "Lima", "Pune"])))
    score = pl.when("y", city.is_in(cities)).then(pl.col("p") / 3).otherwise("p")
    return rows.with_columns(city=city, p=score).drop("channel")


def test_a_new_segment_is_compared_with_rows_outside_the_known_ones():
    saved = cutline.check(blind_in(live([GOOD] * 8, seed=1), "Lima"), **DECISION)
    rows = blind_in(live([GOOD] * 4), "Lima", "Oslo")
    found = cutline.monitor(saved, rows)
    (finding,) = (one for one in found.findings if one.code == "weak_segment")
    elsewhere = rows.filter("y", pl.col("city").is_in(["Rome", "Pune"]))
    assert finding.evidence["rest_rate"] == pytest.approx((elsewhere["p"] < 0.5).mean())


def test_a_known_segment_in_another_spelling_is_not_new():
    saved = cutline.check(blind_in(live([GOOD] * 8, seed=1), "Lima"), **DECISION)
    rows = blind_in(live([GOOD] * 4), "Lima").with_columns(pl.col("city").str.to_uppercase())
    assert cutline.monitor(saved, rows).segments.found == []


@LANGUAGES
def test_rows_without_dates_are_told_how_to_get_one(lang):
    rows = live([GOOD]).drop("ts")
    saved = cutline.check(rows, label="y", score="p", threshold=0.5, min_recall=0.7)
    assert all(part in error_of(saved, rows, lang=lang) for part in ("time=", "2026-06-30"))
    found = cutline.monitor(saved, rows.with_columns(day=pl.lit("2026-06-30")), time="day")
    assert (len(found.periods), found.verdict) == (1, "green")


@LANGUAGES
def test_unscored_rows_are_sent_to_predict_where_there_is_a_run(saved, lang):
    run, rows = replace(saved, command="train"), live([GOOD])
    assert "cutline predict" in error_of(run, rows.drop("p"), lang=lang)
    assert "cutline predict" not in error_of(run, rows.drop("ts"), lang=lang)
    assert "cutline predict" not in error_of(saved, rows.drop("p"), lang=lang)


@LANGUAGES
def test_the_page_gives_the_days_of_the_rows_and_explains_its_pooling(saved, lang):
    rows = live([GOOD] * 5).filter(pl.col("ts").is_between(pl.date(2026, 1, 8), pl.date(2026, 2, 6)))
    found, say = cutline.monitor(saved, rows, lang=lang), Translator(lang)
    assert say("common.range", low="2026-01-08", high="2026-02-06") in found.page().subtitle
    assert say("monitor.standings.note", length=say("monitor.length.week", count=4)) in found.to_html()


@pytest.mark.parametrize("weeks", [3, 12])
def test_each_period_has_one_row(saved, weeks):
    tables = cutline.monitor(saved, live([GOOD] * weeks)).tables
    assert sum(len(table) for name, table in tables.items() if name.endswith("periods")) == weeks


@LANGUAGES
def test_a_required_stress_test_is_said_to_be_unjudged(saved, lang):
    policy, sentence = (
        replace(saved.policy, stress=Stress(required=True)),
        Translator(lang)("monitor.coverage.stress"),
    )
    found = cutline.monitor(replace(saved, policy=policy), live([GOOD]), lang=lang)
    assert sentence in said(found)
    assert "stress_not_judged" in [one.code for one in found.findings]
    assert sentence not in said(cutline.monitor(saved, live([GOOD]), lang=lang))


def test_verdicts_in_the_table_of_periods_have_their_colours(saved):
    html = cutline.monitor(saved, ending_in(50)).to_html()
    cells = [f'class="toned {tone}" data-title="Verdict">{tone.upper()}' for tone in ("green", "red")]
    assert [html.count(cell) for cell in cells] == [5, 1]
