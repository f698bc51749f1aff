"""Writing a file of a study's `presets/` over its params.yaml, keeping the comments."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from whymiss.errors import InputError
from whymiss.files import read_text, read_yaml, write_text


def list_presets(study: Path) -> dict[str, str]:
    """Each preset's name, and its first line."""
    files = sorted((study / "presets").glob("*.yaml"))
    if not files or not (study / "params.yaml").exists():
        raise InputError(
            f"{study.resolve()} is not a study: it lacks params.yaml or presets/. `whymiss init` makes one"
        )
    return {file.stem: read_text(file).partition("\n")[0].lstrip("# ") for file in files}


def apply_preset(study: Path, name: str) -> list[str]:
    """Returns the changes. Keys that a preset does not name stay as they are, but it replaces the set of detectors."""
    if name not in (presets := list_presets(study)):
        raise InputError(f"there is no preset {name!r}; there are {', '.join(presets)}")
    yaml = YAML()
    yaml.width = 120
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    paths = study / "params.yaml", study / "presets" / f"{name}.yaml"
    before, _ = map(read_yaml, paths)  # which also names any fault in either
    params, preset = (yaml.load(read_text(path)) for path in paths)
    _merge(params, preset)
    yaml.dump(params, text := io.StringIO())
    write_text(paths[0], text.getvalue())
    return _changes(before, read_yaml(paths[0]))


def _merge(target: Any, source: Any, exact: bool = False) -> None:
    for key in [key for key in target if exact and key not in source]:
        del target[key]
    for key, value in source.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            _merge(target[key], value, exact or key == "detectors")
        elif key not in target or target[key] != value:
            target[key] = value


def _changes(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> list[str]:
    lines = []
    for key in old | new:
        before, after = old.get(key, "(none)"), new.get(key, "(none)")
        if isinstance(before, dict) and isinstance(after, dict):
            lines += _changes(before, after, f"{prefix}{key}.")
        elif before != after:
            lines.append(f"{prefix}{key}: {before} -> {after}")
    return lines
