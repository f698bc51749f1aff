"""A locked per-user cache for what must outlive a stage's outs: downloads, and the state of unfinished runs."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from whymiss.progress import say

KEPT_DAYS = 30
_FINISHED = "finished"


def _lock(entry: Path) -> FileLock:
    return FileLock(entry.with_suffix(".lock"))


@contextmanager
def cache_entry(kind: str, key: str, keep: bool) -> Iterator[Path]:
    """Yield the folder for `key`, to one process at a time.

    Unless `keep`, it goes when the next of its kind is finished: a run may yet be killed while it writes its results.
    """
    root = Path(os.environ.get("WHYMISS_CACHE") or user_cache_path("whymiss")) / "entries"
    root.mkdir(parents=True, exist_ok=True)
    entry = root / f"{kind}-{key}"
    lock = _lock(entry)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another run that is using {entry}")
        lock.acquire()
    try:
        entry.mkdir(exist_ok=True)
        (entry / _FINISHED).unlink(missing_ok=True)
        os.utime(entry)
        _tidy(root)
        yield entry
        if not keep:
            for earlier in root.glob(f"{kind}-*/{_FINISHED}"):
                _remove(earlier.parent)
            (entry / _FINISHED).touch()
    finally:
        lock.release()


def _tidy(root: Path) -> None:
    for entry in root.glob("*-" + "[0-9a-f]" * 32):
        with suppress(FileNotFoundError):
            if time.time() - entry.stat().st_mtime > KEPT_DAYS * 86400:
                _remove(entry)


def _remove(entry: Path) -> None:
    with suppress(Timeout, FileNotFoundError), _lock(entry).acquire(timeout=0):
        shutil.rmtree(entry)
