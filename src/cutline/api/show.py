"""`cutline show`."""

from typing import Any, Unpack

from cutline.api.command import command
from cutline.api.options import OutputOptions
from cutline.api.report import Report, open_result
from cutline.io.arguments import PathLike
from cutline.schema.result import Result


@command
def show(
    report: PathLike | Report[Result] | dict[str, Any], **options: Unpack[OutputOptions]
) -> Report[Result]:
    """Opens a saved report, to render it in any format or language. It judges nothing, so it exits with 0."""
    return Report(open_result(report, to_draw=True), exit_code=0)
