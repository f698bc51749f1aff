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

    def numeric(self) -> list[bool]:
        return [any(type(value) in (int, float) for value in column) for column in zip(*self.rows, strict=True)]

    def text_rows(self) -> list[tuple[str, ...]]:
        return list(zip(*map(_column_text, self.columns, zip(*self.rows, strict=True), strict=False), strict=True))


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


def _column_text(name: str, values: tuple[Any, ...]) -> list[str]:
    """Numbers get as many decimals as any in their column needs, so that they line up."""
    decimals = max(
        (len(f"{value:.3f}".rstrip("0").partition(".")[2]) for value in values if type(value) is float), default=0
    )

    def text(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float) and not name.endswith("_id"):
            return f"{value:,.{decimals}f}"
        return "" if value is None else str(value)

    return list(map(text, values))
