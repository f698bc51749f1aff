"""Reading and writing small files: whole or not at all, and with errors that name the file."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import yaml

from whymiss.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or (error.errno and str(path))  # a failed write names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def read_yaml(path: Path) -> dict[Any, Any]:
    try:
        content = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected `key: value` lines")
    return content


def check_format(path: Path, header: Any, kind: str, version: int) -> None:
    """Refuse a stored file of another kind, or one from a newer release."""
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path}: not a whymiss {kind} file")
    if header["version"] > version:
        raise InputError(
            f"{path}: stored by a newer release (format {header['version']}; this one reads {version}): upgrade whymiss"
        )


def write_stored(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    write_json(path, {"format": kind, "version": version, **content}, indent=None)


def read_stored(path: Path, kind: str, version: int) -> dict[str, Any]:
    content = read_json(path)
    check_format(path, content, kind, version)
    return {key: value for key, value in content.items() if key not in ("format", "version")}


def files_under(folder: Path) -> list[str]:
    """Sorted relative paths of the files in a folder, without hidden ones and macOS's archive litter."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names if not name.startswith(".")]
    return sorted(found)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def file_stamp(path: Path | str) -> str:
    """Changes whenever the file does, without reading it."""
    status = Path(path).stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def key_of(*parts: object) -> str:
    """A short name for some inputs. Anything but bytes counts by its repr."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(b"%d:" % len(data) + data)
    return digest.hexdigest()[:32]


def code_key(*modules: str) -> str:
    """Changes with the source of these whymiss modules, named as `package.module` or `package.*`."""
    root = Path(__file__).parent
    found = [sorted(root.glob(f"{name.replace('.', '/')}.py")) for name in modules]
    assert all(found), modules
    return key_of(*(path.read_bytes() for paths in found for path in paths))
