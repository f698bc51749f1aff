"""The options that commands share, and how a result is shown."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from whymiss.errors import InputError
from whymiss.progress import say, warn
lazy from whymiss.output import Output
lazy from whymiss.report.page import write_report
lazy from whymiss.section import Section

Annotations = Annotated[Path, typer.Argument(help="COCO JSON, a VOC or YOLO folder, the text format, or a zip.")]
Images = Annotated[Path | None, typer.Option(help="The pictures' folder, if they are not with the labels.")]
Split = Annotated[str, typer.Option(help="Read only this split, such as test or train+valid.")]
Out = Annotated[Path | None, typer.Option(help="A folder for the tables, the pictures and report.html.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the tables.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.")]
Pictures = Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Pictures, or folders of them.")]
PRINTED_ROWS = 25


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for entry in given or []:
        if "=" not in entry:
            raise InputError(f"{option}: expected NAME=VALUE, found {entry!r}")
    return dict(entry.split("=", 1) for entry in given or [])


def _print(section: Section) -> None:
    def text(value: str) -> Text:  # a name must not steer the terminal
        return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", value))

    console = Console(width=None if sys.stdout.isatty() else 160, highlight=False)
    for line in section.findings:
        console.print(text(line), soft_wrap=True)
    for table in (table for table in section.tables if table.headline and table.rows):
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name, numeric in zip(table.columns, table.numeric(), strict=True):
            grid.add_column(text(name), justify="right" if numeric else "left", overflow="fold")
        for row in table.text_rows()[:PRINTED_ROWS]:
            grid.add_row(*map(text, row))
        console.print(Text(f"\n{table.title}", style="bold"), grid)
        if table.total > PRINTED_ROWS:
            console.print(f"... and {table.total - PRINTED_ROWS:,} more; --json or --out gives them all")
    for title, snippet in section.snippets.items():
        console.print(Text(f"\n{title}", style="bold"), Text(snippet), sep="\n", soft_wrap=True)


def finish(out: Output, summary: dict[str, Any], as_json: bool) -> None:
    for warning in out.section.warnings:
        warn(warning)
    if as_json:
        print(json.dumps(summary))
    else:
        _print(out.section)
    if not out.folder:
        say("Wrote no files; --out DIR gives a report.")
        return
    out.claim(out.folder / "report.html")
    write_report([(out.section, out.folder)], out.folder / "report.html")
    top = dict.fromkeys(re.sub("/.*", "/", name) for name in out.section.files)
    say(f"Wrote {out.folder / 'report.html'}, and beside it {', '.join(top)}")
