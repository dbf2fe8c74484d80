"""The `cutline` program."""

import inspect
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

import cutline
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
        lang: Annotated[str | None, typer.Option(help=say("option.lang"))] = None,
    ) -> None: ...

    for name in COMMANDS:
        if name in arguments[:3]:
            example = say("cli.examples", examples=say(f"{name}.example"))
            app.command(name, help=say(f"cli.command.{name}"), epilog=example)(_runner(name, say))
        else:
            app.command(name, help=say(f"cli.command.{name}"))(lambda: None)
    return app


def _runner(name: str, say: Voice) -> Callable[..., None]:
    from cutline.cli.parameters import parameters_of

    function = getattr(cutline, name)

    def run(json: bool = False, **options: Any) -> None:
        given = {option: value for option, value in options.items() if value is not None}
        try:
            raise typer.Exit(_present(function(**given), json, given.get("output"), name, say))
        except InputError as error:
            _tell([say("cli.error", message=str(error))])
            raise typer.Exit(BAD_INPUT) from None

    parameters = parameters_of(function, say)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _present(answer: Any, as_json: bool, output: Any, name: str, say: Voice) -> int:
    """Prints a report, the path of a written file, or a table. Returns the exit code."""
    from rich.console import Console

    from cutline.commands.options import listed
    from cutline.render.terminal import print_page

    wrote = [say("cli.wrote", path=path) for path in listed(output)]
    if isinstance(answer, Path):
        _tell([say(f"{name}.wrote", path=answer)], sys.stdout)
    elif not isinstance(answer, cutline.Report):
        _tell(wrote) if output else answer.write_csv(sys.stdout.buffer)
    elif as_json:
        sys.stdout.buffer.write(answer.to_json().encode())
        _tell([*answer.notes, *wrote])
    else:
        print_page(answer.page(), Console())
        if notes := [*answer.notes, *wrote]:
            _tell(["", *notes], sys.stdout)
    return answer.exit_code if isinstance(answer, cutline.Report) else 0


def _tell(lines: list[str], stream: Any = None) -> None:
    from cutline.render.plain import harmless

    for line in lines:
        print(harmless(line), file=stream or sys.stderr)
