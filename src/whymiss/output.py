"""Where a study puts its tables and pictures."""

import csv
import os
import re
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
lazy from matplotlib.figure import Figure
lazy from PIL import Image

from whymiss.errors import InputError
from whymiss.files import key_of, read_text, replacing, write_text
from whymiss.section import FILE, Picture, Section, Table, read_section, write_section

SHOWN_ROWS = 100
LEDGER = ".whymiss-files"
_FORMULA = re.compile(r"'*[=+\-@\t\r\n]")


def safe_name(text: str) -> str:
    """A user's name for something as one harmless file name. Different names stay different."""
    plain = re.sub(r"[^\w.-]+", "_", text).strip("._")[-60:]
    return plain if plain == text else f"{plain}-{key_of(text)[:6]}"


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(frame.columns)
        writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype == "float64" and len(column):  # msgspec spells numbers faster than pandas does
        return msgspec.json.encode(column.tolist())[1:-1].decode().replace("null", "").split(",")
    values = column.to_numpy(object, na_value="").tolist()
    risky = {
        value: "'" * bool(_FORMULA.match(value)) + value.replace("\r", "\n")  # the writer quotes only the latter
        for value in set(values)
        if type(value) is str and (_FORMULA.match(value) or "\r" in value)
    }
    return [risky.get(value, value) for value in values] if risky else values


def read_csv(path: Path, text_columns: list[str]) -> pd.DataFrame:
    """Undo `write_csv`."""

    def text(value: str) -> str:
        return value[1:] if value.startswith("'") and _FORMULA.match(value) else value

    return pd.read_csv(path, converters=dict.fromkeys(text_columns, text), keep_default_na=False)


class Output:
    """Collects a study's section. With no folder it writes nothing, and the study can skip its drawing.

    Charts show no pixels of the data, so they may go to a folder of their own that is fit for git.
    """

    def __init__(self, folder: Path | None = None, charts: Path | None = None) -> None:
        self.folder = folder
        self.charts = charts or folder
        self.section = Section("")
        self._earlier = read_section(folder) if folder and (folder / FILE).exists() else Section("")
        self._ours = set(read_text(folder / LEDGER).splitlines() if folder and (folder / LEDGER).exists() else ())

    def begin(self, title: str, data: str, findings: list[str], settings: dict[str, Any]) -> None:
        self.section.title, self.section.data = title, data
        self.section.findings += findings
        self.section.settings |= settings

    def path(self, name: str, chart: bool = False) -> Path:
        """Where to write a file, which from now on counts as ours."""
        assert self.folder and self.charts
        path = (self.charts if chart else self.folder) / name
        self.section.files.append(self.claim(path))
        return path

    def claim(self, path: Path) -> str:
        """Note a file as ours before it is written, so that a killed run's are known too. Returns its name."""
        assert self.folder
        name = Path(os.path.relpath(path, self.folder)).as_posix()
        if name not in self._ours:
            if os.path.lexists(path):
                raise InputError(
                    f"{path}: whymiss did not write this file, and will not replace it; give another --out"
                )
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / LEDGER).open("a", encoding="utf-8", newline="\n") as ledger:
                ledger.write(f"{name}\n")
            self._ours.add(name)
        return name

    def csv(self, name: str, frame: pd.DataFrame, chart: bool = False) -> None:
        if self.folder:
            write_csv(self.path(name, chart), frame)

    def text(self, name: str, text: str) -> None:
        if self.folder:
            write_text(self.path(name), text)

    def table(self, title: str, frame: pd.DataFrame, file: str | None = None, headline: bool = False) -> None:
        shown = frame.head(SHOWN_ROWS).round(3).astype(object)
        rows = shown.where(shown.notna(), None).to_numpy().tolist()
        self.section.tables.append(Table(title, list(frame.columns), rows, len(frame), file, headline))
        if file:
            self.csv(file, frame)

    def figure(self, name: str, figure: Figure, caption: str, chart: bool = True) -> None:
        figure.supxlabel(f"Data: {self.section.data}", x=0.99, ha="right", size=8, color="#555555", parse_math=False)
        with replacing(self.path(name, chart)) as partial:
            figure.savefig(partial)
        self.section.pictures.append(Picture(self.section.files[-1], caption, wide=bool(figure.get_figwidth() > 8)))

    def picture(self, name: str, image: Image.Image, caption: str | None = None) -> str:
        with replacing(self.path(name)) as partial:
            image.save(partial, quality=85)
        if caption:
            self.section.pictures.append(Picture(name, caption, wide=image.width > 800))
        return name

    def __enter__(self) -> Output:
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        """Write the section, and remove what only an earlier run of the same study wrote."""
        if self.folder and not fault:
            earlier = self._earlier.files if self._earlier.title == self.section.title else []
            stale = set(earlier) - set(self.section.files)
            for name in stale:
                if (self.folder / name).resolve().is_relative_to(self.folder.resolve()):
                    (self.folder / name).unlink(missing_ok=True)
            write_text(self.folder / LEDGER, "".join(f"{name}\n" for name in sorted(self._ours - stale)))
            write_section(self.section, self.folder)
