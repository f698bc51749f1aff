"""The `whymiss` command. Each command imports the library only when it runs, which keeps `--help` quick."""

import sys
import traceback
from typing import Annotated

import typer

from whymiss import __version__
from whymiss.cli import anchors, compare, count, explain, init, misses, preset, stats
from whymiss.errors import EXIT_ERROR, exit_on_bad_input
from whymiss.process import collect_rarely

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (stats, anchors, misses, compare, count, explain, init, preset):
    app.command(module.__name__.rpartition(".")[2], no_args_is_help=module is not preset)(module.run)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"whymiss {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["--help", "-h"]})
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show it and exit.")
    ] = False,
) -> None:
    """Find out what your vision model misses, and why.

    Exit codes: 0 done, 1 a regression found by `compare`, 2 an error.

    \b
    Examples:
      whymiss stats labels.json
      whymiss misses labels.json --images pictures --detector detr --out why
      whymiss init study && cd study && dvc repro
    """


def main() -> None:
    collect_rarely()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        with exit_on_bad_input():
            app(prog_name="whymiss")
    except Exception:
        traceback.print_exc()
        raise SystemExit(EXIT_ERROR) from None  # Python's own 1 would pass for a regression
