"""Which rows a person should look at."""

from collections.abc import Callable

import numpy as np

from cutline.core.additive import Several
from cutline.core.arrays import Bools
from cutline.core.cases import Cases
from cutline.data.binary.shortlist import Shortlist, lots
from cutline.data.source import Batch, Source
from cutline.data.writing.review_sheet import Entry, PartName

SUSPECTS = 25  # of each class


def pick_rows(
    source: Source, flags: Callable[[Cases], Bools], errors: int, sample: int
) -> tuple[list[Entry], dict[PartName, int]]:
    """Each picked row once, with all the parts that it is in, and how many rows each part was drawn from.

    The random sample comes first and in random order, so that any unbroken stretch of it is random too.
    Weighted rows are drawn by priority sampling: about in proportion to their weights.
    """

    def shortlists(batch: Batch) -> Several:
        cases, flagged = batch.cases, flags(batch.cases)
        positive, false_alarm, miss = cases.positive, flagged & ~cases.positive, cases.positive & ~flagged
        # Separate draws, so that being in the sample says nothing of being listed as an error.
        for_sample, for_errors = lots(batch.table, seed=1), lots(batch.table, seed=2)
        if cases.weight is not None:
            for_sample, for_errors = for_sample / cases.weight, for_errors / cases.weight
        has_ranking = "predicted" not in batch.table.roles
        suspects = min(errors, SUSPECTS) * has_ranking
        wanted = {
            ("random_positive", True): (positive, for_sample, sample + 1),
            ("random_negative", False): (~positive, for_sample, sample + 1),
            ("suspect", False): (false_alarm, -cases.score, suspects),
            ("suspect", True): (miss, cases.score, suspects),
            ("false_alarm", False): (false_alarm, for_errors, errors),
            ("miss", True): (miss, for_errors, errors),
        }
        return Several({key: Shortlist.of(batch, *how) for key, how in wanted.items()})

    lists: dict[tuple[PartName, bool], Shortlist] = source.fold(shortlists, all_columns=True).parts
    entries: dict[tuple[str, int], Entry] = {}
    among: dict[PartName, int] = {}
    for (part, _), shortlist in lists.items():
        among[part] = among.get(part, 0) + shortlist.among
        is_random, keyed, least = part.startswith("random"), shortlist.keyed, 0.0
        if is_random and len(keyed) > sample:  # the first row left out sets the least that one stands for
            keyed, least = keyed[:sample], 1 / keyed[sample][0]
        for _, row in keyed:
            stands_for = max(row.weight, least) if is_random and row.weight else None
            entries.setdefault((row.file, row.number), Entry(row, [], stands_for)).parts.append(part)
    listed = list(entries.values())
    drawn = sum(entry.parts[0].startswith("random") for entry in listed)
    return [listed[place] for place in np.random.default_rng(0).permutation(drawn)] + listed[drawn:], among
