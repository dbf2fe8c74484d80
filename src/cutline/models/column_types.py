"""Gives columns the types and categories that a model was fitted on, which a file does not record."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from typing import Any, Literal

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.libraries import library_of
from cutline.io.table import Table
from cutline.models.frame import Frame
from cutline.models.libraries import booster_of, kinds_of, members, name_key, unwrapped

_BOOLEANS = {"true": True, "false": False}


def typed(table: Table) -> Frame:
    """In Polars. Codes with leading zeros stay text."""
    columns = {
        name: _parsed(table, name) if _holds_values(table, name) else table.column(name)
        for name in table.columns
    }
    return Frame(pl.DataFrame(columns), table.columns)


@dataclass(frozen=True)
class Categories:
    """`given_as` is what the model takes: plain values, or pandas categories that it matches by name.

    With `codes` it reads only the categories' positions, and does not know what they stood for.
    """

    levels: Sequence[Any] = ()  # none, where it keeps only hashes or codes
    given_as: Literal["values", "names", "codes"] = "values"


def typed_variants(
    table: Table, features: Sequence[str], known: Mapping[str, Categories]
) -> Iterator[tuple[Frame, list[str]]]:
    """Each way in which the model may have been given the table, with the columns that it keeps as text.

    Plain cells are typed as `pandas.read_csv` types them. Dates, and numbers such as `007` or `5%`, may
    have been parsed or not.
    """
    columns, ambiguous = typed(table).values.to_dict(), dict[bool, list[str]]()
    for name in features:
        cells, categories = table.column(name), known.get(name)
        if cells.dtype == pl.Categorical:  # the order of its categories was lost in reading
            columns[name] = cells.cast(pl.String)
        elif categories and (fitting := _as_levels(table, name, categories)) is not None:
            columns[name] = fitting
        elif cells.dtype == pl.String:
            columns[name] = parsed = _parsed(table, name)
            if parsed.dtype != pl.String and not (table.separator and _is_plain(table, name, parsed)):
                ambiguous.setdefault(parsed.dtype.is_temporal(), []).append(name)
    for choice in product(*[([], names) for names in ambiguous.values()]):
        as_text = [name for names in choice for name in names]
        frame = Frame(pl.DataFrame(columns | {name: _text(table, name) for name in as_text}), table.columns)
        yield (_in_pandas(frame, known) if find_spec("pandas") else frame), as_text


def categorised(frame: Frame, known: Mapping[str, Categories], *, is_read: bool) -> Frame:
    """Boosters take categories as that type only. `is_read` says that the user's own types are lost."""
    if frame.is_array:
        return frame
    by_name = {}
    for name, categories in known.items():
        place = frame.names.index(name)
        if categories.given_as == "codes" and (is_read or frame.is_text(place)):
            raise InputError("model.error.category_codes", column=name)
        if categories.given_as == "names" and (frame.is_polars or not frame.is_category(place)):
            by_name[place] = categories.levels
    if not by_name:
        return frame
    import pandas

    values = (_in_pandas(frame, {}) if frame.is_polars else frame).values.copy(deep=False)
    for place, levels in by_name.items():
        cells, kind = values.iloc[:, place], pandas.Index(levels)
        unseen = pandas.Index(cells[~cells.isin(kind)].dropna().unique().tolist())
        unseen = (
            unseen.astype(kind.dtype) if kind.dtype.kind in "iu" and unseen.dtype.kind in "if" else unseen
        )
        values.isetitem(
            place, pandas.Categorical(cells.astype(object), kind.append(unseen) if len(unseen) else kind)
        )
    return Frame(values, frame.names)


def _holds_values(table: Table, name: str) -> bool:
    return table.column(name).dtype == pl.String and (table.holds(name) != "text" or _is_boolean(table, name))


def _parsed(table: Table, name: str) -> pl.Series:
    text = table.column(name).scatter(np.flatnonzero(table.missing(name)), None)
    if _is_boolean(table, name):
        return text.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    for kind in (pl.Int64, pl.Float64) if table.holds(name) == "text" else (pl.Int64,):
        numbers = text.str.strip_chars().cast(kind, strict=False)
        if numbers.null_count() == text.null_count():
            return numbers if numbers.count() else numbers.cast(pl.Float64)
    if (holds := table.holds(name)) == "text":
        return _text(table, name)
    return pl.Series(getattr(table, holds)(name), nan_to_null=True)


def _is_boolean(table: Table, name: str) -> bool:
    words = table.column(name).filter(~table.missing(name)).unique()
    return 0 < len(words) <= 6 and words.str.to_lowercase().is_in(list(_BOOLEANS)).all()


def _is_plain(table: Table, name: str, parsed: pl.Series) -> bool:
    """Whether any program would read these cells so."""
    if not parsed.dtype.is_numeric():
        return parsed.dtype == pl.Boolean
    text = table.column(name).str.strip_chars().filter(parsed.is_not_null())
    return not (text.cast(pl.Float64, strict=False).has_nulls() or text.str.contains("^0[0-9]").any())


def _text(table: Table, name: str, levels: Sequence[str] = ()) -> pl.Series:
    """In delimited text `NA` is missing, unless the model knows it as a level."""
    cells = table.column(name)
    if not table.separator:
        return cells
    missing = table.missing(name) & ~cells.is_in(list(levels)).fill_null(False).to_numpy()
    return cells.scatter(np.flatnonzero(missing), None)


def _as_levels(table: Table, name: str, categories: Categories) -> pl.Series | None:
    """The column in the type of the model's levels. `None` where they do not settle it."""
    cells = table.column(name)
    levels = [level for level in categories.levels if level is not None and level == level]
    if levels and all(isinstance(level, str) for level in levels):
        if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
            return cells.cast(pl.String).str.to_titlecase()
        return _text(table, name, levels) if cells.dtype == pl.String else cells
    if cells.dtype != pl.String:
        return cells
    parsed = _parsed(table, name)
    if levels:
        return parsed
    # CatBoost's categories are whole numbers or text, and never missing.
    return (
        cells if categories.given_as == "values" and (parsed.has_nulls() or parsed.dtype.is_float()) else None
    )


def _in_pandas(frame: Frame, known: Mapping[str, Categories]) -> Frame:
    """Missing text is NaN, as imputers expect, unless the model knows `None` as a level."""
    import pandas

    def converted(column: pl.Series) -> Any:
        cells = column.to_pandas() if find_spec("pyarrow") else pandas.Series(column.to_numpy())
        if not column.has_nulls() or column.dtype not in (pl.String, pl.Boolean):
            return cells
        has_none = any(level is None for level in known.get(column.name, Categories()).levels)
        return (
            cells.astype(object).where(cells.notna(), None)
            if has_none
            else cells.where(cells.notna(), np.nan)
        )

    return Frame(pandas.DataFrame({column.name: converted(column) for column in frame.values}), frame.names)


def categories_of(fitted: Any, names: Sequence[str], text: Sequence[str]) -> dict[str, Categories]:
    """By column. `names` are the model's columns in its order, and `text` those that hold no numbers."""
    found: dict[str, Categories] = {}
    for name, categories in _walk(fitted, list(names), set(text)):
        if name not in found or found[name].given_as == "values" != categories.given_as:
            found[name] = categories
    return found


def _walk(fitted: Any, names: list[str], text: set[str]) -> Iterator[tuple[str, Categories]]:
    """Goes only as far as the values are still those of the table."""
    steps, final = unwrapped(fitted)
    first = next((step for step in steps if "SimpleImputer" not in kinds_of(step)), final)
    if first is not final:
        yield from _walk(first, names, text)
        yield from _passed_through(first, final, names, text) if len(steps) == 1 else ()
    elif hasattr(first, "transformers_"):
        columns = dict(zip(getattr(first, "feature_names_in_", ()), names, strict=False))
        for _, part, _ in first.transformers_:
            yield from _walk(part, [columns[one] for one in getattr(part, "feature_names_in_", ())], text)
    elif len(getattr(first, "categories_", ())) == len(names):
        yield from ((name, Categories(list(first.categories_[at]))) for at, name in enumerate(names))
    elif not steps:
        yield from _of_booster(first, names, text)
        # Histogram gradient boosting keeps its encoder there.
        for member in [*members(first), *filter(None, [getattr(first, "_preprocessor", None)])]:
            yield from _walk(member, names, text)


def _passed_through(step: Any, final: Any, names: list[str], text: set[str]) -> list[tuple[str, Categories]]:
    """The columns that a column transformer hands to a booster unchanged."""
    columns = dict(zip(getattr(step, "feature_names_in_", ()), names, strict=False))
    unchanged = {
        name_key(prefix + column): columns[column]
        for title, part, _ in getattr(step, "transformers_", ())
        if getattr(part, "func", False) is None  # as "passthrough" is stored
        for column in getattr(part, "feature_names_in_", ())
        for prefix in ("", f"{title}__")
    }
    reaching = [unchanged.get(name_key(made), "") for made in getattr(final, "feature_names_in_", ())]
    return [(name, categories) for name, categories in _of_booster(final, reaching, text) if name]


def _of_booster(fitted: Any, names: list[str], text: set[str]) -> list[tuple[str, Categories]]:
    library = library_of(fitted)
    if "catboost" in library:
        places = fitted.get_cat_feature_indices() if names and fitted.is_fitted() else []
        return [(names[place], Categories()) for place in places]
    if not names or (booster := booster_of(fitted)) is None:
        return []
    return _of_lightgbm(booster, names, text) if "lightgbm" in library else _of_xgboost(booster, names)


def _of_lightgbm(booster: Any, names: list[str], text: set[str]) -> list[tuple[str, Categories]]:
    """It lists the levels of the pandas categories in order, but not which columns they were."""
    levels = booster.pandas_categorical or []
    # A model that was loaded from text may have no parameters, and a constant column has no values.
    places = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    infos = booster.dump_model(num_iteration=1)["feature_infos"] if levels else {}
    declared = {
        name
        for place, (name, stored) in enumerate(zip(names, booster.feature_name(), strict=False))
        if infos.get(stored, {}).get("values") or (isinstance(places, list) and place in places)
    }
    # An ordered category is not declared categorical, and plain integers can be.
    for chosen in (declared | text, declared, text):
        if len(columns := [name for name in names if name in chosen]) == len(levels):
            return [(name, Categories(known, "names")) for name, known in zip(columns, levels, strict=True)]
    return []


def _of_xgboost(booster: Any, names: list[str]) -> list[tuple[str, Categories]]:
    """Models keep their categories' names from XGBoost 3.1 on."""
    places = [place for place, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    if not places or booster.feature_names is None:  # fitted on an array, it takes the codes as numbers
        return []
    if not hasattr(booster, "get_categories") or booster.get_categories().empty():
        return [(names[place], Categories(given_as="codes")) for place in places]
    if not find_spec("pyarrow"):
        return [(names[place], Categories(given_as="names")) for place in places]
    stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return [(names[place], Categories(stored[place][1].to_numpy(False), "names")) for place in places]
