"""`cutline train`."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, Literal, Unpack

from cutline.api.command import command
from cutline.api.options import DiagnosingOptions
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.gate import conclude
from cutline.io.arguments import PathLike, listed, reading_of, roles_of
from cutline.io.policy import policy_of, refuse_unused
from cutline.io.roles import Column, Data
from cutline.io.writing.files import new_folder, write_atomically
from cutline.io.writing.spreadsheet import csv_bytes
from cutline.language.catalog import Translator
from cutline.models.libraries import require
from cutline.schema.run import PAGE, REPORT
from cutline.schema.train import TrainClassesResult, TrainResult
from cutline.train.table import read_labelled


class TrainOptions(DiagnosingOptions, total=False):
    ordered: bool
    validation_from: Any
    test_from: Any
    validation_share: float | None
    test_share: float | None
    gap: Any
    drop: Sequence[str] | str | None
    keep: Sequence[str] | str | None
    param: Sequence[str] | Mapping[str, float] | None
    class_weight: Sequence[str] | Mapping[Any, float] | str | None
    oversample: Sequence[str] | str | None
    smote: bool
    rule: Literal["score", "expected-loss"] | None
    seed: int | None


@command
def train(
    data: Data,
    *,
    label: Column,
    out: PathLike | None = None,
    by: Sequence[str] | str | None = None,
    top: Sequence[str | int] | str | int | None = None,
    **options: Unpack[TrainOptions],
) -> Report[TrainResult | TrainClassesResult]:
    """From a table of features to a checked decision.

    Models are fitted, calibrated and chosen on the training part. The validation part picks the threshold,
    and the test part judges it once. `out` is a new folder for the model, the scored rows and the report.
    """
    require("sklearn", "xgboost", *["imblearn"] * bool(options.get("smote")))
    policy, sizes = policy_of(options), [str(size) for size in listed(top)]
    with nullcontext() if out is None else new_folder(out) as folder:
        given = read_labelled(data, roles_of(options, policy, by, label=label), reading_of(options))
        if len(given.labels.names) == 2:
            refuse_unused(policy, "train", "require_each", "cost", "tiers", "stress")
        else:
            refuse_unused(policy, "train", "classes", "cost")
            if sizes:
                raise InputError("train.error.top_of_classes")
        for rule in policy.stress.rules:
            given.table.resolve(rule.column)  # before the work, not after it

        from cutline.train.evaluation import judge_model
        from cutline.train.fitting import fit_model

        judged = judge_model(fit_model(given, policy, options), sizes or ["1%"])
        report = Report(conclude(with_repeats_told(judged.result), options.get("approved_by")))
        if folder:
            judged.run.save(folder)
            for name, rows in judged.scored.items():
                write_atomically(folder / f"{name}.csv", csv_bytes(rows))
            for name in (REPORT, PAGE):
                report.save(folder / name)
    report.notes = [Translator()("train.unsaved" if out is None else "train.saved", folder=out)]
    return report
