from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from whymiss.cli.common import Json, Out, finish
from whymiss.errors import InputError
lazy from whymiss.misses.compare import compare_runs, write_comparison
lazy from whymiss.output import Output

EXIT_REGRESSION = 1
Drop = Annotated[float | None, Option(min=0, max=1, help="Exit with 1 if it falls by more than this, such as 0.01.")]


def run(
    base_dir: Annotated[Path, Argument(help="The --out of one `whymiss misses`.")],
    new_dir: Annotated[Path, Argument(help="The --out of another, on the same labels.")],
    max_recall_drop: Drop = None,
    max_precision_drop: Drop = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Show the objects gained, lost or missed in another way between two runs.

    \b
    Examples:
      whymiss compare before after --out changes
      whymiss compare before after --max-recall-drop 0.01
    """
    if out and out.resolve() in (base_dir.resolve(), new_dir.resolve()):
        raise InputError(f"--out {out} is one of the runs, whose files it would replace; give another folder")
    comparison = compare_runs(base_dir, new_dir)
    regressions = comparison.regressions({"recall": max_recall_drop, "precision": max_precision_drop})
    with Output(out) as output:
        write_comparison(comparison, output)
        output.section.warnings += [f"Regression: {line}." for line in regressions]
    finish(output, comparison.summary() | {"regressions": regressions}, as_json)
    if regressions:
        raise Exit(EXIT_REGRESSION)
