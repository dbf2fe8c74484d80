"""From scikit-learn's `X` and arrays to validated rows."""

from cutline.data.binary.load import load
from cutline.data.roles import Data, Reading, Roles
from cutline.data.source import Source


def source_of(X: Data, roles: Roles, *, one_class_ok: bool = False) -> Source:
    """`X` is read only where a role names a column of it: it may be sparse, or a list of texts."""
    named = (roles.fp_cost, roles.fn_cost, roles.tier, roles.time, *roles.by)
    data = X if any(isinstance(column, str) for column in named) else None
    return load(data, roles, Reading(), one_class_ok=one_class_ok)
