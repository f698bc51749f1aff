"""Collecting the evidence for a set of images, and redoing only what has changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from whymiss.datasets.pictures import check_pictures
from whymiss.datasets.table import XYWH, BoxTable
from whymiss.errors import InputError, listing
from whymiss.files import code_key, key_of
from whymiss.misses.classes import match_classes
from whymiss.misses.evidence import Labels, reduce_trace
from whymiss.misses.sources import Identity, TraceSource
from whymiss.misses.store import Store
from whymiss.progress import say, track, warn
from whymiss.team import ALONE, Team


@dataclass
class Dump:
    """Says which evidence in a store belongs to which image."""

    table: BoxTable  # the images that were evaluated, with their boxes in image order
    rows: list[int]  # of those images, in the table that was given
    keys: list[str]
    detector: Identity
    label_of: np.ndarray  # the data set's class for each of the detector's, or -1
    set_apart: list[str]  # the other images, each with the reason


def _evaluated(table: BoxTable, rows: list[int]) -> BoxTable:
    part = table.subset(rows)
    return replace(part, boxes=part.boxes.sort_values("image", kind="stable", ignore_index=True))


def _usable(table: BoxTable, needs_pictures: bool) -> tuple[list[int], list[str]]:
    if not table.grouped:
        raise InputError(f"{table.name}: this format names no images, so no detector's output can be laid beside it")
    images = table.images
    reasons = np.where(images.relative, "its size is unknown", "").astype(object)
    if needs_pictures:
        reasons[images.path == ""] = "no picture found"
    reasons = np.where(images.fault != "", images.fault, reasons)
    if (reasons != "").all():
        first = f"{images.file_name[0]}: {reasons[0]}" if len(images) else "it has none"
        raise InputError(f"no image of {table.name} can be evaluated ({first}); say where they are with --images")
    apart = [f"{images.file_name.iat[row]}: {reasons[row]}" for row in np.flatnonzero(reasons != "")]
    return np.flatnonzero(reasons == "").tolist(), apart


def dump_evidence(
    table: BoxTable,
    source: TraceSource,
    store: Store,
    class_map: Mapping[str, str],
    score: float = 1,
    team: Team = ALONE,
) -> Dump:
    """`score` is the threshold that will be asked, so that one too low is refused before the work.

    In a team, each process adds its share of the images to its own store.
    """
    rows, apart = _usable(table, source.needs_pictures)
    earlier = store.note("detector")
    detector = source.identify(earlier and Identity(**earlier))
    label_of = match_classes(detector.classes, table.classes, class_map)
    part = _evaluated(table, rows)
    boxes = part.boxes
    ignored = (boxes.crowd | boxes.difficult).to_numpy()
    if not (np.isin(boxes.label, label_of) & ~ignored & part.has_area()).any():
        raise InputError(f"no object is left to evaluate: {table.name} has none of {listing(detector.classes)}")

    common = key_of(detector.key, label_of.tobytes(), code_key("misses.evidence", "boxes.maths", "detectors.trace"))
    columns = (np.ascontiguousarray(boxes[XYWH]), boxes.label.to_numpy(), boxes.crowd.to_numpy(), ignored)
    ends = np.cumsum(np.bincount(boxes.image, minlength=len(rows))).tolist()
    labels = [Labels(*(column[start:end] for column in columns)) for start, end in zip([0, *ends], ends, strict=False)]
    sizes = part.images[["width", "height"]].to_numpy()
    keys = [
        key_of(common, stamp, b"".join(column.tobytes() for column in (size, *own)))
        for stamp, size, own in zip(source.stamps(part), sizes, labels, strict=True)
    ]
    stored = team.gather(store.image_keys())[0]
    todo = [index for index, key in enumerate(keys) if key not in stored]
    if todo and source.needs_pictures:
        unchecked = [rows[index] for index in todo if not part.images.digest.iat[index]]
        check_pictures(table, np.array(unchecked, int), pixels=True)
        now, before = (images[["fault", "upright"]].to_numpy() for images in (table.images.iloc[rows], part.images))
        if (now != before).any():
            return dump_evidence(table, source, store, class_map, score, team)
    if apart:
        warn(f"{len(apart):,} images are set apart, and their objects are not misses: {listing(apart, 20)}")
    if todo:
        say("Detector: " + "; ".join(f"{name}: {value}" for name, value in detector.settings.items()))
    store.set_note("detector", detector._asdict())
    for index in track(team.share(todo), "Tracing", len(team.share(todo))):
        trace = source.trace(part, index)
        refuse_below_floor(score, trace.score_floor)
        store.add(keys[index], reduce_trace(trace, labels[index], label_of))
    say(f"Evidence: {len(todo):,} images traced, {len(keys) - len(todo):,} reused")
    store.keep_only(keys)
    return Dump(part, rows, keys, detector, label_of, apart)


def refuse_below_floor(score: float, floor: float) -> None:
    if np.float32(score) < np.float32(floor):
        raise InputError(
            f"a score threshold of {score:g} cannot be answered: the evidence holds no scores below {floor:g}. "
            "Trace again with a lower score floor"
        )


def export_dump(dump: Dump, store: Store, path: Path) -> None:
    detector = dump.detector._replace(recipe="", files=None)._asdict()
    content = {"rows": dump.rows, "keys": dump.keys, "label_of": dump.label_of.tolist(), "set_apart": dump.set_apart}
    store.export(path, dump.keys, {"detector": detector, "dump": content})


def load_dump(table: BoxTable, store: Store) -> Dump:
    """Undo `export_dump`, given the same table."""
    content = store.note("dump")
    content["label_of"] = np.array(content["label_of"], np.int32)
    return Dump(_evaluated(table, content["rows"]), detector=Identity(**store.note("detector")), **content)
