"""Class weights, oversampling and SMOTE. They touch only the rows that a model is fitted on."""

from dataclasses import dataclass

import numpy as np

from cutline.stats.arrays import Bools, Floats, Ints
from cutline.train.learners import FittingRows, Fold

MOST_GROWTH = 10  # of a class under SMOTE
NEIGHBOURS = 5


@dataclass(frozen=True)
class Balancing:
    factors: Floats  # on each row's weight; a row that counts three times is as good as three copies
    smote: bool = False
    switches: Bools | None = None  # the encoded columns that hold only 0 and 1
    seed: int = 0

    def aggregate(self, rows: FittingRows, fitted: Ints, held_out: Ints) -> Fold:
        """Held-out rows weigh as their class does in the fit, so that both losses have the same optimum."""
        used, held = self.applied(rows, fitted), rows[held_out]
        growth = np.bincount(used.y) / np.bincount(rows.y[fitted])
        weight = held.weight * self.factors[held_out] * growth[held.y]
        return Fold(used, FittingRows(held.X, held.y, weight), held_out)

    def applied(self, rows: FittingRows, places: Ints) -> FittingRows:
        taken = rows[places]
        weight = taken.weight * self.factors[places]
        taken = FittingRows(taken.X, taken.y, weight / weight.mean())
        return self._with_synthetic(taken) if self.smote else taken

    def _with_synthetic(self, rows: FittingRows) -> FittingRows:
        from imblearn.over_sampling import SMOTE

        sizes = np.bincount(rows.y)
        wanted = dict(enumerate(np.minimum(MOST_GROWTH * sizes, sizes.max()).tolist()))
        neighbours = min(NEIGHBOURS, int(sizes.min()) - 1)
        sampler = SMOTE(sampling_strategy=wanted, k_neighbors=neighbours, random_state=self.seed)
        X, y = sampler.fit_resample(rows.X, rows.y)
        X[:, self.switches] = X[:, self.switches].round()  # the categories of the nearer parent
        typical = np.bincount(rows.y, rows.weight) / sizes
        return FittingRows(X, y, np.concatenate((rows.weight, typical[y[len(rows.y) :]])))
