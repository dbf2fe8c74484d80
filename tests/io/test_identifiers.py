import numpy as np
import polars as pl
import pytest

import cutline
from cutline.io.side_columns import side_columns
from cutline.io.table import Table
from cutline.stats.sample import Opaque

ROWS = 4000
rng = np.random.default_rng(0)
WHO = rng.integers(200, size=ROWS)  # synthetic repeat customers
ACCOUNTS = rng.integers(10**7, 10**8, 200)[WHO]


def spelled(pattern, values=WHO):
    return [pattern.format(value) for value in values]


def is_opaque(name, cells):
    return isinstance(side_columns(Table(pl.DataFrame({name: cells})), [name])[name], Opaque)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", spelled("person{}@mail.example", WHO % 5)),
        ("x", spelled("192.0.2.{}")),
        ("x", spelled("+44 20 7946 {:04}")),
        ("x", spelled("(020) 7946-{:04}")),
        ("x", spelled("{:09}")),
        ("x", spelled("CU{:04}")),
        ("x", ACCOUNTS),
        ("x", spelled("{}", ACCOUNTS)),
        ("account", 10**7 + WHO % 3),
        *((name, WHO) for name in ("customer", "User", "cardNumber", "payee_account", "账号", "手机")),
        *((name, spelled("Person {}", WHO % 30)) for name in ("name", "last_name", "username", "姓名")),
    ],
)
def test_identifiers_are_told_by_value_or_name(name, cells):
    assert is_opaque(name, cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, WHO) for name in ("account_age_days", "orders_per_customer", "zip", "tip", "用户年龄")),
        *((name, spelled("kind {}", WHO % 70)) for name in ("card_type", "city_name", "phone_model")),
        ("months_as_customer", WHO),
        ("card", spelled("kind {}", WHO % 4)),
        ("email_domain", spelled("@mail{}.example", WHO % 20)),
        ("band", spelled("{0}0000-{0}9999", 1 + WHO % 8)),
        ("store", spelled("store_{}", WHO % 60)),
        ("revenue", ACCOUNTS),
        ("x", ACCOUNTS // 1000 * 1000),
        ("x", 20260301 + WHO % 28),
    ],
)
def test_features_are_not_taken_for_identifiers(name, cells):
    assert not is_opaque(name, cells)


def customers():
    rng = np.random.default_rng(1)
    y = rng.random(ROWS) < 0.1
    columns = {"email": spelled("person{}@mail.example"), "account": ACCOUNTS}
    return {"y": y, "s": rng.normal(2 * y), "balance": rng.lognormal(9, 1, 200).round(2)[WHO], **columns}


def test_a_report_holds_no_identifier_and_no_raw_quantile():
    rows = customers()
    report = cutline.check(rows, label="y", score="s", validation=rows)
    text = report.to_json() + report.to_html()
    assert "@mail" not in text
    assert not [account for account in set(ACCOUNTS) if str(account) in text]
    profile = cutline.check(rows, label="y", score="s").explanation.profile
    assert (profile.columns["email"].distinct, profile.columns["account"].distinct) == (200, 200)
    assert all(edge.is_integer() for edge in profile.columns["balance"].quantiles)  # balances have cents
    assert not set(profile.score.quantiles) & set(rows["s"])
    for name, saved in (("balance", profile.columns["balance"]), ("s", profile.score)):
        assert len(saved.quantiles) > 90
        assert saved.at_most == pytest.approx([np.mean(rows[name] <= edge) for edge in saved.quantiles])


def test_train_leaves_identifiers_out():
    report = cutline.train(customers(), label="y", param={"n_estimators": 5})
    assert report.left_out == {"email": "identifier", "account": "identifier"}
