"""The steps of `train`. The modelling libraries are slow to import, so the input is checked first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.gate import conclude, refuse_unjudged
from cutline.io.arguments import listed, reading_of, roles_of
from cutline.io.policy import policy_of
from cutline.io.roles import Column, Data
from cutline.models.libraries import require
from cutline.tasks.binary import BinaryTask
from cutline.tasks.multiclass import MulticlassTask
from cutline.training.inputs import read_training_table

if TYPE_CHECKING:
    from cutline.training.evaluation import EvaluatedRun


def train_and_evaluate(
    data: Data,
    label: Column,
    by: Column,
    top: Sequence[str | int] | str | int | None,
    options: Mapping[str, Any],
) -> "EvaluatedRun":
    """From the arguments of `cutline.train` to the model and its verdict."""
    require("sklearn", "xgboost", *["imblearn"] * bool(options.get("smote")))
    policy, sizes = policy_of(options), [str(size) for size in listed(top)]
    labelled = read_training_table(data, roles_of(options, policy, by, label=label), reading_of(options))
    if len(labelled.labels.names) == 2:
        refuse_unjudged(policy, "train", *BinaryTask.sections, "stress")
    else:
        refuse_unjudged(policy, "train", *MulticlassTask.sections)
        if sizes:
            raise InputError("train.error.top_of_classes")
    for rule in policy.stress.rules:
        labelled.table.resolve(rule.column)  # before the work, not after it

    from cutline.training.evaluation import evaluate_model
    from cutline.training.fitting import fit_model

    evaluated = evaluate_model(fit_model(labelled, policy, options), sizes or ["1%"])
    return replace(
        evaluated, result=conclude(with_repeats_told(evaluated.result), options.get("approved_by"))
    )
