"""The sections of `--by`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Section, TableBlock, Text
from cutline.render.pages.parts.figures import cell, group_label, interval, number_format_of
from cutline.render.pages.parts.wording import short_name
from cutline.schema.result import Group
from cutline.stats.distributions import Estimate

MOST_SHOWN = 30

AnyGroup = TypeVar("AnyGroup", bound=Group)


def group_sections(
    groups: Mapping[str, Sequence[AnyGroup]],
    table: Callable[[str, Sequence[AnyGroup]], TableBlock],
    say: Translator,
) -> list[Block]:
    """One for each column. `table` is given a name and the largest groups."""
    sections: list[Block] = []
    for column, parts in groups.items():
        blocks: list[Block] = [table(f"by_{column}", parts[:MOST_SHOWN])]
        if len(parts) > MOST_SHOWN:
            blocks.append(Text(say("check.parts.more", count=len(parts) - MOST_SHOWN), quiet=True))
        sections.append(Section(say("check.parts.by", column=column), blocks))
    return sections


def estimates_table(
    name: str,
    groups: Sequence[AnyGroup],
    size_title: str,
    say: Translator,
    size: Callable[[AnyGroup], int | None] = lambda one: one.rows,
    parts: Callable[[AnyGroup], Mapping[str, Mapping[str, Estimate]]] = lambda one: {"": one.metrics},
) -> TableBlock:
    """A row for each of a group's `parts`, such as models.

    The first cell names the part too, as only that is repeated where a narrow screen splits the table.
    """
    first, *others = parts(groups[0]).values()
    rows: list[list[str | Cell]] = [
        [
            " · ".join([group_label(one.scope, say), *[part] * bool(others)]),
            cell(size(one) or 0, "count", say),
            *_estimate_cells(metrics, say),
        ]
        for one in groups
        for part, metrics in parts(one).items()
    ]
    return TableBlock(name, ["", size_title, *_estimate_titles(first, say)], rows)


def _estimate_titles(metrics: Iterable[str], say: Translator) -> list[str]:
    return [title for name in metrics for title in (short_name(name, say), say("compare.column.range"))]


def _estimate_cells(metrics: Mapping[str, Estimate], say: Translator) -> list[Cell]:
    """Each value, then its interval."""
    cells = []
    for name, one in metrics.items():
        spelling = number_format_of(name)
        cells += [cell(one.value, spelling, say), Cell(interval(one, spelling, say))]
    return cells
