"""Typer's help, without the `<bool>` after `--help` and the braces around an argument."""

from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption


class Program(TyperGroup):
    def get_help_option(self, ctx: Any) -> TyperOption | None:
        return _without_type(super().get_help_option(ctx))


class Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> TyperOption | None:
        return _without_type(super().get_help_option(ctx))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}").upper() for piece in super().collect_usage_pieces(ctx)]


def _without_type(option: TyperOption | None) -> TyperOption | None:
    if option:
        option.metavar = " "
    return option
