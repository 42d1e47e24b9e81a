"""The `critlab` command. Each command loads what it needs itself, so that all start quickly."""

import sys
from typing import Annotated

import typer

from critlab.cli import files, imports, lab, local, results, runs, service, studies
from critlab.errors import CritlabError
from critlab.settings import VERSION

app = typer.Typer(
    help="An experiment service for reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"max_content_width": 100},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for part in (service, runs, studies, results, files, imports, lab, local):
    app.add_typer(part.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"critlab {VERSION}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="critlab")
    except CritlabError as error:
        sys.exit(f"error: {error}")
