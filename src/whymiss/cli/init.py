from pathlib import Path
from typing import Annotated

from typer import Argument

from whymiss.progress import say
lazy from whymiss.scaffold import create_study


def run(folder: Annotated[Path, Argument(metavar="DIR", help="Where the study goes. No file is overwritten.")]) -> None:
    """Make a new study: the pipeline and its source, under git and DVC.

    \b
    Example:
      whymiss init study && cd study && dvc repro
    """
    say(f"Wrote {create_study(folder)} files to {folder}, and committed them. Run `dvc repro` there.")
