"""Evidence on disk: an SQLite file with one row per image, so that any write is whole and any run resumes."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whymiss.errors import InputError
from whymiss.files import check_format, replacing
from whymiss.misses.evidence import DETECTION, NEARBY, OBJECT, PAIR, POINT, ImageEvidence

VERSION = 1
FILE = "evidence.sqlite"
_APPLICATION = 0x77686D73  # "whms"
_PUT = "REPLACE INTO images VALUES (?, ?, ?, ?, ?, ?, ?)"
_SCHEMA = f"""
    BEGIN; PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {VERSION};
    CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT);
    CREATE TABLE images (key TEXT PRIMARY KEY, floor REAL, objects, points, detections, pairs, nearby);
    COMMIT;
"""


@dataclass
class Evidence:
    """The evidence of many images, end to end, with indices that count from the first."""

    floor: float
    objects: np.ndarray
    points: np.ndarray
    detections: np.ndarray
    pairs: np.ndarray
    object_image: np.ndarray
    detection_image: np.ndarray


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._saved = time.monotonic()

    def note(self, name: str) -> Any:
        row = self._database.execute("SELECT json FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_note(self, name: str, value: Any) -> None:
        if value != self.note(name):
            self._database.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value, default=str)))

    def image_keys(self) -> set[str]:
        return {key for (key,) in self._database.execute("SELECT key FROM images")}

    def add(self, key: str, evidence: ImageEvidence) -> None:
        blobs = [part.tobytes() for part in evidence[1:]]
        self._database.execute(_PUT, (key, evidence.floor, *blobs))
        if time.monotonic() - self._saved > 2:
            self._database.commit()
            self._saved = time.monotonic()

    def keep_only(self, keys: list[str]) -> None:
        self._database.executemany("DELETE FROM images WHERE key = ?", zip(self.image_keys() - set(keys)))
        self._database.commit()

    def load(self, keys: list[str]) -> Evidence:
        query = "SELECT floor, objects, points, detections, pairs FROM images WHERE key = ?"
        floors, *blobs = zip(*(self._database.execute(query, (key,)).fetchone() for key in keys), strict=True)
        parts, owners, starts = [], [], []
        for column, dtype in zip(blobs, (OBJECT, POINT, DETECTION, PAIR), strict=True):
            counts = np.fromiter(map(len, column), np.int64, len(keys)) // dtype.itemsize
            parts.append(np.frombuffer(bytearray().join(column), dtype))
            owners.append(np.repeat(np.arange(len(keys)), counts))
            starts.append(np.cumsum(counts) - counts)
        objects, points, detections, pairs = parts
        for indices, owner, start in (
            (points["object"], owners[1], starts[0]),
            (points["suppressor"], owners[1], starts[2]),
            (detections["nearest"], owners[2], starts[0]),
            (pairs["object"], owners[3], starts[0]),
            (pairs["detection"], owners[3], starts[2]),
        ):
            indices += start[owner] * (indices >= 0)
        return Evidence(max(floors), objects, points, detections, pairs, owners[0], owners[2])

    def nearby(self, key: str) -> np.ndarray:
        (blob,) = self._database.execute("SELECT nearby FROM images WHERE key = ?", (key,)).fetchone()
        return np.frombuffer(blob, NEARBY)

    def take_from(self, other: Store, keys: Iterable[str]) -> None:
        rows = (other._database.execute("SELECT * FROM images WHERE key = ?", (key,)).fetchone() for key in keys)
        self._database.executemany(_PUT, rows)
        self._database.commit()

    def export(self, path: Path, keys: list[str], notes: dict[str, Any]) -> None:
        """A copy whose bytes do not depend on how often the run was broken off."""
        with replacing(path) as partial, open_store(partial) as copy:
            for name, value in notes.items():
                copy.set_note(name, value)
            copy.take_from(self, dict.fromkeys(keys))


def connect(path: Path | None) -> sqlite3.Connection:
    """With no path, the evidence stays in memory."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path or ":memory:", timeout=60)
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        database.executescript(_SCHEMA)
    owner, version = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
    check_format(
        path or Path(), {"format": owner == _APPLICATION and "evidence", "version": version}, "evidence", VERSION
    )
    return database


@contextmanager
def open_store(path: Path | None) -> Iterator[Store]:
    try:
        with closing(connect(path)) as database:
            try:
                yield Store(database)
            finally:
                database.commit()  # every row is whole, so what was done before a fault is kept
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}") from None
