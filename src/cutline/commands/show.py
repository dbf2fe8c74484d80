"""`cutline show`."""

from typing import Any, Unpack

from cutline.analysis.result import Result
from cutline.commands.command import command
from cutline.commands.options import OutputOptions, PathLike
from cutline.commands.report import Report, open_result


@command
def show(
    report: PathLike | Report[Result] | dict[str, Any], **options: Unpack[OutputOptions]
) -> Report[Result]:
    """Opens a saved report, to render it in any format or language. It judges nothing, so it exits with 0."""
    return Report(open_result(report, to_draw=True), exit_code=0)
