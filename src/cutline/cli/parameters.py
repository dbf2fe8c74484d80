"""A command's options on the command line, derived from its Python signature."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from shutil import get_terminal_size
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from cutline.commands import options as shared
from cutline.commands.command import choices
from cutline.language.catalog import Voice
from cutline.render.columns import wrap

PYTHON_ONLY = ("model", "features")
FLAGS = {"output": ("-o", "--output"), "k": ("-k", "--k")}
PANELS = {
    "output": [*shared.OutputOptions.__annotations__, "json"],
    "reading": shared.ReadingOptions.__annotations__,
    "policy": [*shared.PolicyOptions.__annotations__, *shared.ThresholdOptions.__annotations__],
    "columns": [*shared.RoleOptions.__annotations__, "label", "score", "predicted", "by"],
}


def parameters_of(function: Callable[..., Any], say: Voice) -> list[Parameter]:
    """Help is `<command>.option.<name>` in the catalog, or `option.<name>` for a shared option."""
    name, own = function.__name__, signature(function)
    parameters = [parameter for parameter in own.parameters.values() if parameter.name not in PYTHON_ONLY]
    if "Report" in str(own.return_annotation):
        parameters.append(Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation=bool))
    panels = ["columns", "policy", None, "reading", "output"]
    parameters.sort(
        key=lambda one: (one.kind, panels.index(_panel(one.name)) * (one.kind is one.KEYWORD_ONLY))
    )
    return [_for_typer(parameter, name, say) for parameter in parameters]


def _panel(option: str) -> str | None:
    return next((panel for panel, names in PANELS.items() if option in names), None)


def _for_typer(parameter: Parameter, command: str, say: Voice) -> Parameter:
    name, default = parameter.name, parameter.default
    key = f"{command}.option.{name}"
    text = say(key if say.knows(key) else f"option.{name}")
    if allowed := choices(parameter.annotation):
        text += f" ({' | '.join(allowed)})"
    # Rich breaks lines at spaces only, and would cut Chinese short. `\b` makes Typer keep our breaks.
    lines = wrap(text, max(get_terminal_size().columns - 38, 16))
    about: dict[str, Any] = {"help": "\n".join(["\b", *lines])}
    about["show_default"] = bool(default) and default is not Parameter.empty
    kind = _kind(parameter.annotation)
    if parameter.kind is Parameter.KEYWORD_ONLY:
        about["metavar"] = " "  # types would crowd the help
        flags = FLAGS.get(name, ("--" + name.replace("_", "-"),))
        info = typer.Option(*flags, rich_help_panel=say(f"cli.panel.{_panel(name) or 'own'}"), **about)
    else:
        info = typer.Argument(**about)
        # Python callers may pass arrays in place of `data`; here a file is needed.
        default = Parameter.empty if name == "data" else default
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def _kind(annotation: Any) -> Any:
    """The type to parse. Whatever is no number, switch, choice or sequence arrives as text."""
    parts = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if allowed := choices(annotation):
        return Literal[tuple(allowed)] | None
    for part in parts:
        if get_origin(part) is Sequence:
            item = get_args(part)[0]
            return list[item if item in (int, float) else str] | None  # type: ignore[misc]
    if parts[0] is bool:
        return bool
    return (parts[0] if parts[0] in (int, float) else str) | None
