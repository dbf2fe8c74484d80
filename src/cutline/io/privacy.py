"""Decides which columns' values a report may name.

A column is private unless the user named it, or it has few values that do not look personal. Lists of words
only add to that rule: no column with many values is shown because of its name.
"""

import glob
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cutline.io.cells.categories import parse_ids
from cutline.io.headers import selected, words_of
from cutline.io.side_columns import MOST_LEVELS, is_named_as_identifier, is_named_as_quantity
from cutline.io.table import Table
from cutline.io.time_counters import spell_periods
from cutline.language.text import normalise
from cutline.schema.policy import Policy
from cutline.stats.arrays import Floats
from cutline.stats.costs import COSTS
from cutline.stats.labels import NO, YES
from cutline.stats.rows import Levels
from cutline.stats.sample import (
    LONG_CODE,
    MOST_NAMED,
    KnownColumn,
    Opaque,
    SideColumn,
    count_distinct,
    missing_in,
)

SHORT_CODE = 1000  # under an identifier's name, four digits are enough
_AMOUNTS = (*COSTS, "tier")

# These two are matched against `words_of` a column's name.
_NAMES_PEOPLE = re.compile(
    r"""(?x)
    (?:holder|owner|payee|payer|beneficiary|recipient|sender|borrower|applicant|person|employee|doctor)
    (?:\ ?(?:name|id))?$
    | ^name$ | \b(?:first|last|full|given|family|sur|nick|user|customer|client|patient|contact)\ ?name$
    | \b(?:address|addr|street)(?:\ line)?(?:\ ?\d)?$ | \b(?:iban|ssn|passport)(?:\ (?:to|from|no|number))?$
    | (?:姓名|户名|地址|住址|(?:持卡|收款|付款|借款|申请|联系|负责|经办|投保)人)$"""
)
_NAMES_KINDS = re.compile(
    r"""(?x)
    (?:\b(?:type|kind|category|class|group|segment|tier|band|grade|level|status|channel|method|source|reason
        |purpose|product|plan|brand|model|device|browser|os|industry|occupation|job|education
        |payment|contract|marital|verification|outcome|result|mode|network|currency|language|department|sector
        |region|country|state|province|county|city|market)(?:\ name)?
    |类型|类别|分类|等级|状态|渠道|方式|来源|用途|产品|行业|职业|学历|地区|区域|省份?|城市)$"""
)
_CONTACT = re.compile(
    r"""(?x)
    \S@\S+\.\w | ^\d{1,3}(?:\.\d{1,3}){3}$ | ^(?:[0-9a-fA-F]{0,4}:){3,}  # email, IP
    | (?:\d[ ().-]{0,2}){7} | \d{6} | [*xX•]{3}[ -]?\d{3}  # phone, account or card, also masked
    | ^[A-Z]{2}\d\d(?:\ ?[A-Z0-9]){11,}$ | [0-9a-f]{16}  # IBAN, token
    | ^\d+[A-Za-z]?,?\ [A-Z][A-Za-z.]+\ [A-Z] | (?i:(?:stra(?:ss|ß)e|str\.|weg)\ \d)  # street
    | (?i:\d.*\ (?:street|st|road|rd|avenue|ave|lane)\b) | [路街道巷弄]\d+号"""
)
_RANGE = re.compile(r"[\[(<>≤≥=$¥€£ ]*[\d.,]*0\D{1,4}[\d.,]*[09][\])]?|\D{0,3}[\d.,]*000\D{0,3}")
_WORD = r"[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*\.?"  # with a capital
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢"
    "姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严欧莫孔向"
)
_PERSON = re.compile(
    rf"(?![一-鿿]){_WORD}(?:,? (?:[a-z]{{2,3}} )?{_WORD}){{1,3}}|[{_SURNAMES}][一-鿿*]{{1,2}}"
)


@dataclass(frozen=True)
class ColumnRules:
    """What the user said of the side columns, each by a name or a pattern."""

    ignored: tuple[str, ...] = ()
    revealed: tuple[str, ...] = ()
    private: frozenset[str] = frozenset()  # columns that other rows have shown to be private
    known: Mapping[str, KnownColumn] = field(default_factory=dict)  # from other rows, by folded name

    @staticmethod
    def of(policy: Policy, by: Iterable[str] = (), private: Iterable[str] = ()) -> "ColumnRules":
        named = (*by, *policy.judged_columns, *(rule.column for rule in policy.stress.rules))
        return ColumnRules(policy.ignore, (*policy.reveal, *map(glob.escape, named)), frozenset(private))


def apply_privacy(
    table: Table, columns: dict[str, SideColumn], rules: ColumnRules
) -> tuple[dict[str, SideColumn], frozenset[str]]:
    """The columns, and the names of those that are private.

    Numbers such as accounts become levels, since their quantiles and cuts would show them. So do
    identifiers that are revealed.
    """
    revealed, known = selected(rules.revealed, list(columns)), set(map(normalise, rules.private))
    amounts, columns, private = {table.roles.get(role) for role in _AMOUNTS}, dict(columns), set()
    for name, column in columns.items():
        if name in amounts:
            continue
        is_private = normalise(name) in known or holds_private_values(name, column)
        if (
            is_private
            and not isinstance(column, Levels)
            and (name in revealed or not isinstance(column, Opaque))
        ):
            columns[name] = _as_levels(table, name, column)
        if is_private and name not in revealed:
            private.add(name)
    return columns, frozenset(private)


def holds_private_values(name: str, column: SideColumn) -> bool:
    if isinstance(column, Levels):
        return len(column.names) > MOST_NAMED or _look_personal(name, column.names)
    return isinstance(column, Opaque) or _are_codes(name, column)


def _look_personal(name: str, values: Sequence[str]) -> bool:
    if set(map(normalise, values)) <= YES | NO:
        return False
    words = words_of(name)
    if _NAMES_PEOPLE.search(words):
        return True
    if any(_CONTACT.search(value) and not _RANGE.fullmatch(value) for value in values):
        return not spell_periods(values)
    people = sum(bool(_PERSON.fullmatch(value)) for value in values)
    return 2 * people > len(values) and not _NAMES_KINDS.search(words)


def _are_codes(name: str, column: Floats) -> bool:
    """Long whole numbers that recur, and are neither round sums, dates nor named as a quantity."""
    least = SHORT_CODE if is_named_as_identifier(name) or _NAMES_PEOPLE.search(words_of(name)) else LONG_CODE
    long = column[np.abs(column) >= least]
    if not len(long) or (long != np.rint(long)).any() or is_named_as_quantity(name):
        return False
    codes = np.unique(long)
    if len(codes) > min(len(long) / 2, MOST_LEVELS) or 2 * len(codes) < count_distinct(
        column[~np.isnan(column)]
    ):
        return False
    is_sum = np.mean((codes % 100 == 0) | (codes % 1000 == 999)) >= 0.5
    return not (is_sum or spell_periods([f"{code:.0f}" for code in codes]))


def _as_levels(table: Table, name: str, column: SideColumn) -> SideColumn:
    """Opaque where the values hardly recur."""
    if table.column(name).dtype.is_nested():
        return column
    ids, missing = parse_ids(table.column(name)).fill_null(0).to_numpy(), missing_in(column)
    present = ids[~missing]
    return (
        table.levels(name)
        if count_distinct(present) <= min(len(present) / 2, MOST_LEVELS)
        else Opaque(ids, missing)
    )
