"""What all stages share: params, paths, metrics, and being skipped."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whymiss.errors import InputError, exit_on_bad_input
from whymiss.files import read_text, read_yaml, write_json, write_text
from whymiss.progress import say
from whymiss.settings import validated

DATA, RESULTS, PLOTS, METRICS = Path("data"), Path("results"), Path("plots"), Path("metrics")
SKIPPED = "skipped.txt"


class Skipped(Exception):
    """The stage has nothing to work on, for the reason given."""


def params[T](section: str, model: type[T]) -> T:
    found = read_yaml(Path("params.yaml"))
    if section not in found:
        raise InputError(f"params.yaml: the section `{section}` is missing")
    return validated(model, found[section], f"params.yaml: {section}.")


def runtime() -> dict[str, Any]:
    return read_yaml(Path("params.yaml")).get("runtime", {})


def device() -> str:
    return runtime().get("device", "auto")


def needs(folder: Path) -> Path:
    """An earlier stage's out. If that stage was skipped, so is this one."""
    if (folder / SKIPPED).exists():
        raise Skipped(read_text(folder / SKIPPED).strip())
    return folder


@contextmanager
def stage(*outs: Path) -> Iterator[None]:
    """Make the folders among `outs`. DVC wants every out of a skipped stage too, so each then holds the reason."""
    with exit_on_bad_input():
        folders = [out for out in outs if out.suffix != ".json"]
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)  # as DVC does, for a stage that is run by hand
            folder.mkdir(parents=True)
        try:
            yield
        except Skipped as reason:
            say(f"Skipped: {reason}")
            for out in outs:
                if out in folders:
                    write_text(out / SKIPPED, f"{reason}\n")
                else:
                    write_json(out, {"skipped": str(reason)})


def write_metrics(path: Path, metrics: dict[str, Any]) -> None:
    def rounded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rounded(each) for key, each in value.items()}
        return round(value, 4) if isinstance(value, float) else value

    write_json(path, rounded(metrics))
