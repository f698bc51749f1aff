"""The pipeline's dump: shared among processes by image, and kept in the per-user cache so that it resumes."""

from collections.abc import Mapping
from pathlib import Path

from whymiss.cache import cache_entry
from whymiss.datasets.table import BoxTable
from whymiss.files import key_of
from whymiss.misses.dump import dump_evidence, export_dump
from whymiss.misses.running import RunningDetector
from whymiss.misses.store import FILE, open_store
from whymiss.team import Team


def _merge_shards(folder: Path) -> None:
    with open_store(folder / FILE) as store:
        for path in folder.glob("shard-*.sqlite"):
            with open_store(path) as shard:
                store.take_from(shard, shard.image_keys())
            path.unlink()


def dump_to_file(
    table: BoxTable, detector: RunningDetector, class_map: Mapping[str, str], path: Path, team: Team
) -> None:
    with team.folder(cache_entry("evidence", key_of(detector.known_as, table.name), keep=True)) as kept:
        if team.leads:
            _merge_shards(kept)  # of a run that was killed
        team.wait()
        # SQLite cannot be trusted with writers on several machines, so each process has a file of its own.
        with open_store(kept / (FILE if team.leads else f"shard-{team.rank}.sqlite")) as store:
            dump = dump_evidence(table, detector, store, class_map, team=team)
        team.wait()
        if team.leads:
            _merge_shards(kept)
            with open_store(kept / FILE) as store:
                export_dump(dump, store, path)
