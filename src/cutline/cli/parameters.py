"""A command's options on the command line, derived from its Python signature."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from types import UnionType
from typing import Any, Union, get_args, get_origin

import click

from cutline.api.command import choices
from cutline.language.numbers import parse_number

PYTHON_ONLY = ("model", "features")
FLAGS = {"output": ("-o", "--output"), "k": ("-k", "--k")}


def _number(text: str) -> Any:
    try:
        return parse_number(text)
    except ValueError:
        return click.FLOAT(text)  # which raises Click's own error


def parameters_of(function: Callable[..., Any]) -> list[click.Parameter]:
    own = signature(function)
    parameters = [_for_click(one) for one in own.parameters.values() if one.name not in PYTHON_ONLY]
    if "Report" in str(own.return_annotation):
        parameters.append(click.Option(["--json"], is_flag=True))
    return parameters


def _for_click(parameter: Parameter) -> click.Parameter:
    """Whatever is no number, switch or choice arrives as text. An option that is not given is not passed."""
    name, annotation = parameter.name, parameter.annotation
    # Python callers may pass arrays in place of `data`; here a file is needed.
    required = parameter.default is Parameter.empty or name == "data"
    if parameter.kind is not Parameter.KEYWORD_ONLY:
        return click.Argument([name], required=required)
    flags = [*FLAGS.get(name, ["--" + name.replace("_", "-")]), name]
    parts = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if parts[0] is bool:
        return click.Option(flags, is_flag=True, default=None)
    items = [get_args(part)[0] for part in parts if get_origin(part) is Sequence]
    kind = (items or parts)[0]
    allowed = choices(annotation)
    parse = (
        click.Choice(allowed, case_sensitive=False) if allowed else {int: int, float: _number}.get(kind, str)
    )
    return click.Option(flags, type=parse, multiple=bool(items), required=required)
