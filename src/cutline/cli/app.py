"""The `cutline` program."""

import inspect
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any

import typer

import cutline
from cutline.cli.help import Command, Program
from cutline.core.errors import InputError
from cutline.language.catalog import LANGUAGES, Voice, speaking

COMMANDS = (
    *("check", "compare", "multiclass", "rank", "review", "monitor"),
    *("train", "predict", "demo", "init", "show"),
)
BAD_INPUT = 2


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    with speaking(_language_asked_for(arguments)):
        _app(arguments, Voice())(arguments, prog_name="cutline")


def _language_asked_for(arguments: list[str]) -> str | None:
    """Help is built before the arguments are parsed, and needs the language already."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    asked = next((value[:2].lower() for flag, value in pairwise(words) if flag == "--lang"), None)
    return asked if asked in LANGUAGES else None


def _app(arguments: list[str], say: Voice) -> typer.Typer:
    """Only the command that was named is imported, so that the program starts quickly."""
    app = typer.Typer(
        cls=Program,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def print_version(asked: bool) -> None:
        if asked:
            print(f"cutline {cutline.__version__}")
            raise typer.Exit

    @app.callback(help=say("cli.about"), epilog=say("cli.example"))
    def program(
        version: Annotated[
            bool, typer.Option("--version", callback=print_version, metavar=" ", help=say("cli.version"))
        ] = False,
        lang: Annotated[str | None, typer.Option(metavar=" ", help=say("option.lang"))] = None,
    ) -> None: ...

    for name in COMMANDS:
        if name in arguments[:3]:
            example = say("cli.examples", examples=say(f"{name}.example"))
            register = app.command(name, cls=Command, help=say(f"cli.command.{name}"), epilog=example)
            register(_runner(name, say))
        else:
            app.command(name, help=say(f"cli.command.{name}"))(lambda: None)
    return app


def _runner(name: str, say: Voice) -> Callable[..., None]:
    from cutline.cli.output import present, tell
    from cutline.cli.parameters import parameters_of

    function = getattr(cutline, name)

    def run(json: bool = False, **options: Any) -> None:
        given = {option: value for option, value in options.items() if value is not None}
        try:
            raise typer.Exit(present(function(**given), json, given.get("output"), name, say))
        except InputError as error:
            tell([say("cli.error", message=str(error))])
            raise typer.Exit(BAD_INPUT) from None

    parameters = parameters_of(function, say)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
