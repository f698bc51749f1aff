"""The report: one HTML file that holds its own pictures, and opens offline."""

import base64
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from whymiss import __version__
from whymiss.files import write_text
from whymiss.section import Section

MOST_BYTES = 24_000_000
TEMPLATES = Path(__file__).parent / "templates"


def _commit() -> str | None:
    try:
        answer = subprocess.run(["git", "describe", "--always", "--dirty"], capture_output=True, text=True, timeout=5)
    except OSError, subprocess.TimeoutExpired:
        return None
    return answer.stdout.strip().replace("-dirty", ", with uncommitted changes") or None


def _flat(values: dict[str, Any], prefix: str = "") -> list[tuple[str, str]]:
    rows = []
    for name, value in values.items():
        nested = isinstance(value, dict) and value
        rows += (
            _flat(value, f"{prefix}{name}.")
            if nested
            else [(f"{prefix}{name}", "none" if value is None else str(value))]
        )
    return rows


def _embedded(sections: Sequence[tuple[Section, Path]], room: int) -> list[dict[str, str]]:
    """For each section, the pictures that fit, as data addresses. Each list gets its turn, so none is left bare."""
    queue = []
    for index, (section, _) in enumerate(sections):
        lists = [[picture.file for picture in section.pictures]]
        lists += [explorer["pictures"] for explorer in section.explorers]
        queue += [(turn, index, file) for files in lists for turn, file in enumerate(files)]
    held: list[dict[str, str]] = [{} for _ in sections]
    for _, index, file in sorted(queue):
        path = sections[index][1] / file
        if (size := path.stat().st_size * 4 // 3 + 400 + 2 * len(file)) <= room:
            room -= size
            kind = "png" if file.endswith(".png") else "jpeg"
            held[index][file] = f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return held


def write_report(sections: Sequence[tuple[Section, Path]], path: Path, params: dict[str, Any] | None = None) -> None:
    """Each section comes with the folder that its pictures are in."""
    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"flat": _flat}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    about = {"sections": [section for section, _ in sections], "params": params, "commit": _commit()}

    def render(held: list[dict[str, str]]) -> str:
        return environment.get_template("report.html").render(**about, held=held, version=__version__)

    page = render([{} for _ in sections])
    held = _embedded(sections, MOST_BYTES - len(page.encode()))
    write_text(path, render(held) if any(held) else page)
