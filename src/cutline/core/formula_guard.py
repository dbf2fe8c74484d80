"""The apostrophe that keeps a spreadsheet from taking a cell of a CSV file for a formula."""

import re

_SIGNED = re.compile(r"[-+][0-9][0-9.,]*([eE][-+]?[0-9]+)?")
# Where semicolons or tabs separate cells, a new one can start in the middle of ours.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(?=[\s"]*[-+=@＝＋－＠])"""
_UNGUARDED, _GUARDED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


def disarmed(cell: str, *, lone_sign: bool = False) -> str:
    """A number is no formula. Nor is a sign by itself, but `lone_sign` guards it for those who edit cells."""
    is_harmless = _SIGNED.fullmatch(cell) or (len(cell) == 1 and not lone_sign)
    return cell if is_harmless else _UNGUARDED.sub(r"\1'", cell)


def without_guard(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell
