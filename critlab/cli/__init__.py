"""The `critlab` command. Each command loads what it needs itself, so that all start quickly."""

import sys

import typer

from critlab.cli import imports, lab, local, results, runs, service, studies
from critlab.errors import CritlabError

app = typer.Typer(
    help="An experiment service for reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for part in (service, runs, studies, results, imports, lab, local):
    app.add_typer(part.app)


def main() -> None:
    try:
        app(prog_name="critlab")
    except CritlabError as error:
        sys.exit(f"error: {error}")
