"""The `critlab` command. Each command loads what it needs itself, so that all start quickly."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from critlab.cli import files, imports, lab, results, runs, studies
from critlab.cli.output import WHOLE
from critlab.errors import CritlabError

_INSTALL = "the whole of critlab: run `pip install .` in its checkout, in another environment."

app = typer.Typer(
    help="An experiment service for reinforcement learning.",
    epilog=None if WHOLE else f"This is the light client. A service or a worker needs {_INSTALL}",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"max_content_width": 100},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_parts = [runs.app, studies.app, results.app, files.app, imports.app, lab.app]
if WHOLE:
    from critlab.cli import local, service

    _parts = [service.app, *_parts, local.app]
for part in _parts:
    app.add_typer(part)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"critlab {version('critlab' if WHOLE else 'critlab-client')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _evaluate_annotations(group: typer.Typer) -> None:
    """Before Python 3.10, Typer loses the options that a postponed `Annotated` holds."""
    for each in [*group.registered_commands, group.registered_callback]:
        if function := each and each.callback:
            for name, hint in function.__annotations__.items():
                if isinstance(hint, str):
                    function.__annotations__[name] = eval(hint, function.__globals__)
    for inner in group.registered_groups:
        if inner.typer_instance:
            _evaluate_annotations(inner.typer_instance)


def main() -> None:
    if sys.version_info < (3, 10):
        _evaluate_annotations(app)
    try:
        app(prog_name="critlab")
    except CritlabError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if WHOLE:
            raise
        sys.exit(f"error: The light client has no {error.name}. This needs {_INSTALL}")
