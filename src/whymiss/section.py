"""What a study has to say. The report and the commands' tables are two views of it."""

from pathlib import Path
from typing import Any

import msgspec

from whymiss.files import read_stored, write_stored

FILE = "section.json"
VERSION = 1


class Table(msgspec.Struct):
    title: str
    columns: list[str]
    rows: list[list[Any]]
    total: int  # the rows of the whole table, of which `rows` are the first
    file: str | None = None
    headline: bool = False  # commands print it, and the report shows it unfolded


class Picture(msgspec.Struct):
    file: str  # relative to the section's folder
    caption: str
    wide: bool = False


class Section(msgspec.Struct):
    title: str
    data: str = ""
    warnings: list[str] = []  # doubts about the set-up, to be read before any finding
    findings: list[str] = []
    settings: dict[str, Any] = {}
    tables: list[Table] = []
    pictures: list[Picture] = []
    snippets: dict[str, str] = {}
    explorers: list[dict[str, Any]] = []
    files: list[str] = []  # all that was written, so that the next run removes only these
    skipped: str | None = None


def write_section(section: Section, folder: Path) -> None:
    write_stored(folder / FILE, "section", VERSION, msgspec.to_builtins(section))


def read_section(folder: Path) -> Section:
    return msgspec.convert(read_stored(folder / FILE, "section", VERSION), Section)


def cell_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}".removesuffix(".0")
    return "" if value is None else str(value)
