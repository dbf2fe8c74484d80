"""Users' text: which spellings are one name or a missing value, and what a spreadsheet would run."""

import re
import unicodedata
from string import ascii_lowercase

_SIGNED = re.compile(r"[-+][0-9][0-9.,]*([eE][-+]?[0-9]+)?")
# Where semicolons or tabs separate cells, a new one can start in the middle of ours.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(?=[\s"]*[-+=@＝＋－＠])"""
_UNGUARDED, _GUARDED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")

_CELL_ERRORS = (
    *("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#nombre!", "#n/d", "#¡div/0!", "#¡valor!"),
)
# What programs write for a missing value, in a column of any kind.
NULLS = frozenset({"", "<na>", "nan", "nat", "null", "(null)", "[null]", "\\n", *_CELL_ERRORS})
MISSING = NULLS | {"na", "n/a"}  # except in categories: North America, or not applicable
PLACEHOLDERS = frozenset({".", "?", "._", *(f".{letter}" for letter in ascii_lowercase)})  # SAS, Stata, Weka
NO_VALUE = MISSING | PLACEHOLDERS | {"none", "-", "--", "–", "—"}  # missing among numbers and times
INVISIBLE = "\0\u200b\u200e\u200f\u2060\ufeff"

_PLAIN = {**dict.fromkeys(map(ord, INVISIBLE)), ord("−"): "-"}
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:\.0+(?:e\+00)?|,00?)?")


def disarmed(cell: str, *, lone_sign: bool = False) -> str:
    """A number is no formula. Nor is a sign by itself, but `lone_sign` guards it for those who edit cells."""
    is_harmless = _SIGNED.fullmatch(cell) or (len(cell) == 1 and not lone_sign)
    return cell if is_harmless else _UNGUARDED.sub(r"\1'", cell)


def without_guard(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell


def normalise(value: object) -> str:
    """One key for all spellings of a name: spaces, letter case and `1.0` for `1` make no difference.

    Nor does the apostrophe that writing a CSV file puts before `=x`.
    """
    text = plain_text(value).casefold()
    whole = _WHOLE.fullmatch(text)
    return text if not whole else "0" if whole[1] == "-0" else whole[1]


def plain_text(value: object) -> str:
    """The text in plain characters and without stray spaces. Letter case is kept."""
    text = without_guard(str(value)).replace("\0", "")  # fixed-width exports pad with it
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return " ".join(text.split())
