"""What a fitted model remembers of its categorical columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal

from cutline.io.libraries import library_of
from cutline.models.boosters import booster_of, name_key
from cutline.models.unwrapping import kinds_of, members, unwrapped


@dataclass(frozen=True)
class Categories:
    """`given_as` is what the model takes: plain values, or pandas categories that it matches by name.

    With `codes` it reads only the categories' positions, and does not know what they stood for.
    """

    levels: Sequence[Any] = ()  # none, where it keeps only hashes or codes
    given_as: Literal["values", "names", "codes"] = "values"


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
