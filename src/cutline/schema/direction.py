"""Scores of which the lower are the positive ones, such as a scorecard's points.

The engine knows one direction: higher is positive. `BinaryReader` negates such scores as it reads them, a
command passes each threshold that it is given through `negated`, and it returns its result `mirrored`, in the
score's own units. To carry on from a saved report, the engine takes it `as_evaluated`.

To add a threshold to a result, name its field, or its key in a finding's evidence, `threshold`, `thresholds`
or `<something>_threshold`. It is then converted. Anything else that depends on the direction, such as a range
whose ends change places, needs a method `mirrored` on its record. That runs after the record's thresholds and
inner records are converted, and must undo itself when it is run twice. A sentence that reads the wrong way
round gets a second wording in `direction.toml`. `tests/api/test_direction.py` finds the numbers that were
forgotten.
"""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

from cutline.schema.policy import Policy
from cutline.schema.result import Result
from cutline.schema.rules import RULES

# In the score's units, whatever the threshold applies to.
_OF_THE_MODEL = ("calibrator", "calibration", "bands", "band_thresholds", "threshold_table")

Threshold = TypeVar("Threshold", float, float | None)


@dataclass(frozen=True, kw_only=True)
class DirectedResult(Result):
    """The result of a command that can flag `score <= threshold`."""

    lower_is_positive: bool = False

    @property
    def keeps_scores(self) -> bool:
        """Whether its thresholds are in the score's units."""
        return RULES[getattr(self, "rule", "score")].keeps_scores

    @property
    def flags_low_scores(self) -> bool:
        return self.lower_is_positive and self.keeps_scores


AnyDirected = TypeVar("AnyDirected", bound=DirectedResult)


def negated(threshold: Threshold, when: bool = True) -> Threshold:
    """Between the score's own units and the engine's. Zero stays 0.0, where `-0.0` would be printed."""
    return 0.0 - threshold if when and threshold is not None else threshold


def mirrored(result: AnyDirected, when: bool = True) -> AnyDirected:
    """The same result for the negated scores, read in the other direction."""
    if not when:
        return result
    if result.keeps_scores:
        result = _converted(result)
    else:
        own = {
            name: _converted(getattr(result, name), name) for name in _OF_THE_MODEL if hasattr(result, name)
        }
        result = replace(result, **own)
    return replace(result, lower_is_positive=not result.lower_is_positive)


def as_evaluated(saved: AnyDirected) -> AnyDirected:
    """With higher as positive, as the engine had it."""
    return mirrored(saved, saved.lower_is_positive)


def _converted(value: Any, name: str = "") -> Any:
    if isinstance(value, Policy):
        return value
    if isinstance(value, int | float):
        is_threshold = name.rpartition("_")[2] in ("threshold", "thresholds")
        return negated(float(value)) if is_threshold else value
    if isinstance(value, list):
        return [_converted(item, name) for item in value]
    if isinstance(value, dict):
        # Only a finding's keys are ours. Others name models, columns and their values.
        return {key: _converted(item, key if name == "evidence" else "") for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        record = replace(
            value, **{one.name: _converted(getattr(value, one.name), one.name) for one in fields(value)}
        )
        return record.mirrored() if hasattr(record, "mirrored") else record
    return value
