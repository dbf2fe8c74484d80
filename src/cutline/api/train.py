"""`cutline train`."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, Literal, Unpack

from cutline.api.command import command
from cutline.api.options import DiagnosingOptions
from cutline.api.report import Report
from cutline.io.arguments import PathLike
from cutline.io.roles import Column, Data
from cutline.io.writing.files import new_folder
from cutline.language.catalog import Translator
from cutline.schema.run import PAGE, REPORT
from cutline.schema.train import TrainClassesResult, TrainResult
from cutline.train.pipeline import train_and_evaluate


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
    with nullcontext() if out is None else new_folder(out) as folder:
        evaluated = train_and_evaluate(data, label, by, top, options)
        report = Report(evaluated.result)
        if folder:
            evaluated.save(folder)
            for name in (REPORT, PAGE):
                report.save(folder / name)
    report.notes = [Translator()("train.unsaved" if out is None else "train.saved", folder=out)]
    return report
