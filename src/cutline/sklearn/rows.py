"""From scikit-learn's `X` and arrays to validated rows."""

from cutline.io.binary import load
from cutline.io.dataset import Dataset
from cutline.io.roles import Data, Reading, Roles


def source_of(X: Data, roles: Roles, *, one_class_ok: bool = False) -> Dataset:
    """`X` is read only where a role names a column of it: it may be sparse, or a list of texts."""
    named = (roles.fp_cost, roles.fn_cost, roles.tier, roles.time, *roles.by)
    data = X if any(isinstance(column, str) for column in named) else None
    return load(data, roles, Reading(), one_class_ok=one_class_ok)
