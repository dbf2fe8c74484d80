"""Which label marks a positive."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from string import punctuation
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutline.errors import InputError
from cutline.language.catalog import Translator
from cutline.language.text import MISSING, NO_VALUE, PLACEHOLDERS, normalise, plain_text
from cutline.stats.arrays import Bools, Ints, blocks

YES = frozenset({"1", "true", "t", "yes", "y", "是", "positive", "pos", "阳性", "陽性", "正例", "正样本"})
NO = frozenset(
    {"0", "-1", "false", "f", "no", "n", "否", "negative", "neg", "阴性", "陰性", "负例", "负样本"}
)

AS_DIGIT = {"true": "1", "false": "0"}

_LISTED = 8  # labels in an error: enough to recognise the column


def case_variants(values: Collection[object]) -> dict[str, set[str]]:
    """The spellings of each folded name that one column writes in several letter cases."""
    found = defaultdict(set)
    for value in values:
        found[normalise(value)].add(plain_text(value))
    if found.keys() <= YES | NO | NO_VALUE:
        return {}
    cased = {key: {one for one in found[key] if one.casefold() == key} for key in found.keys() - NO_VALUE}
    return {key: spellings for key, spellings in cased.items() if len(spellings) > 1}


def are_codes(variants: Collection[str]) -> bool:
    """Whether letter case tells them apart, as in `a` and `A`, `AAA` and `Aaa`, or `xYz` and `XyZ`."""
    letters = set(filter(str.isalpha, "".join(variants).casefold()))
    irregular = [
        one for one in variants if one not in (one.lower(), one.upper(), one.title(), one.capitalize())
    ]
    return len(letters) == 1 or len(irregular) > 1


def missing_labels(keys: Collection[str]) -> frozenset[str]:
    """The folded names that are no class. `.` and `?` are classes only among other marks, such as `,`."""
    marks = (key for key in set(keys) - NO_VALUE if key[0] in punctuation and not key[1:2].isdigit())
    return MISSING if any(marks) else MISSING | PLACEHOLDERS


@dataclass(frozen=True)
class ClassNames:
    """The two labels as the data spells them. An absent class may have no name."""

    positive: str
    negative: str


def same_label(one: object, other: object) -> bool:
    first, second = normalise(one), normalise(other)
    return AS_DIGIT.get(first, first) == AS_DIGIT.get(second, second)


def prediction_words(classes: ClassNames) -> tuple[frozenset[str], frozenset[str]]:
    """What a hard prediction may say for flagged and for not, beside the labels themselves.

    1 and 0 mean flagged and not, unless the labels use such words the other way round. -1 is left out:
    outlier detectors write it for the rows that they flag.
    """
    if normalise(classes.positive) in NO or normalise(classes.negative) in YES:
        return frozenset(), frozenset()
    return YES, NO - {"-1"}


def pick_classes(
    counts: Mapping[str, int], positive: object, place: str, *, one_class_ok: bool = False
) -> ClassNames:
    """The classes among the distinct labels in `counts`. `place` says where they are, for errors."""
    names = list(counts)
    if len(names) > 2:
        raise InputError("data.label.many", place=place, count=len(names), values=list_counts(counts))
    if len(names) < 2 and not one_class_ok:
        raise InputError("data.label.one_class", place=place, values=list_counts(counts))
    if positive is None:
        chosen = [name for name in names if normalise(name) in YES]
        others = [name for name in names if normalise(name) in NO]
        if len(chosen) > 1 or len(others) > 1 or len(chosen) + len(others) < len(names):
            raise InputError("data.label.which", place=place, values=list_counts(counts))
    else:
        chosen = [name for name in names if same_label(name, positive)]
        others = [name for name in names if name not in chosen]
        if len(chosen) > 1:
            raise InputError("data.label.one_class", place=place, values=list_counts(counts))
        if len(others) > 1:
            raise InputError("data.label.unknown", place=place, name=positive, values=list_counts(counts))
    unseen = "" if positive is None else str(positive)
    return ClassNames(chosen[0] if chosen else unseen, others[0] if others else "")


def list_counts(counts: Mapping[str, int]) -> str:
    """The commonest labels, each with its number of rows."""
    say = Translator()
    listed = [say("data.label.count", name=name, rows=n) for name, n in Counter(counts).most_common(_LISTED)]
    return say("common.comma").join(listed + ["…"] * (len(counts) > _LISTED))


def binary_labels(values: ArrayLike, positive: object = None) -> Bools:
    """True for each positive among `values`, which must hold two classes and no missing value."""
    labels = np.asarray(values)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1 or not len(labels):
        raise InputError("data.label.shape", shape=labels.shape)
    if isinstance(values, np.ma.MaskedArray):
        labels = np.array(values.ravel().tolist())  # masked values become None
    ones = ones_among_zeros(labels)
    if ones is not None and (positive is None or same_label(positive, 1)):
        return ones
    spellings, codes = two_values(labels) or _distinct(labels)
    keys = ["" if value is None else normalise(value) for value in spellings]
    place = Translator()("data.place.given", role="label")
    missing = np.isin(keys, list(missing_labels(keys)))
    if missing.any():
        raise InputError("data.label.missing", place=place, position=int(missing[codes].argmax()))
    for variants in filter(are_codes, case_variants(spellings).values()):
        raise InputError("data.label.case", place=place, names=sorted(variants))
    names = dict(zip(keys, (str(value).strip() for value in spellings), strict=True))
    counts: Counter[str] = Counter()
    for key, rows in zip(keys, np.bincount(codes).tolist(), strict=True):
        counts[names[key]] += rows
    chosen = normalise(pick_classes(counts, positive, place).positive)
    return np.array([key == chosen for key in keys]).take(codes)


def ones_among_zeros(labels: NDArray[Any]) -> Bools | None:
    """The short way for the usual labels: both 0 and 1, or both -1 and 1, and nothing else."""
    if labels.dtype.kind == "b":
        return labels if 0 < np.count_nonzero(labels) < len(labels) else None
    if labels.dtype.kind not in "iuf":
        return None
    ones = np.empty(len(labels), np.bool_)
    for negative in (0, -1):
        negatives = 0
        for rows in blocks(len(labels)):  # the second look at a block finds it in the cache
            block = labels[rows]
            np.equal(block, 1, out=ones[rows])
            negatives += int(np.count_nonzero(block == negative))
        if negatives:
            return ones if 0 < np.count_nonzero(ones) == len(labels) - negatives else None
    return None


def two_values(values: NDArray[Any]) -> tuple[list[Any], Ints] | None:
    """Where there are just two distinct values, those and each row's place among them, without a sort."""
    try:
        differs = values != values[0]
        second = values[differs.argmax()]
        two = differs.any() and np.array_equal(differs, values == second)
    except (TypeError, ValueError, IndexError):  # objects that do not compare, or no rows
        return None
    return ([values[0], second], differs.view(np.uint8)) if two else None


def _distinct(labels: NDArray[Any]) -> tuple[list[Any], Ints]:
    if labels.dtype.kind == "O":
        labels = np.array(["" if value is None else str(value) for value in labels])
    spellings, codes = np.unique(labels, return_inverse=True)
    return list(spellings), codes
