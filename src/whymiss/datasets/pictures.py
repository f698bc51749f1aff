"""Joining a box table to its pictures."""

from collections import Counter
from pathlib import Path

import numpy as np

from whymiss.datasets.finder import find_files, with_extension
from whymiss.datasets.table import XYWH, BoxTable
from whymiss.errors import InputError
from whymiss.files import file_digest, files_under
from whymiss.images import is_image, read_header
from whymiss.progress import track


def locate_pictures(table: BoxTable, folder: Path) -> None:
    """Fill in each image's `path`. Nothing is opened."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = [name for name in files_under(folder) if is_image(name)]
    if not files or not table.grouped:
        return
    names = table.images.file_name.tolist()
    found = find_files(table.images.lookup.tolist(), files)
    if None in found:
        # VOC's <filename>, or the name without the folder that we expected it in.
        spare, uses = sorted(set(files) - set(found)), Counter(names)
        rows = [row for row, path in enumerate(found) if path is None and uses[names[row]] == 1]
        for row, path in zip(rows, find_files([names[row] for row in rows], spare), strict=True):
            found[row] = path
    table.image_root = folder
    table.images["path"] = np.array([path or "" for path in found], object)
    for row in np.flatnonzero(table.images.lookup.str.endswith(".*")).tolist():
        names[row] = found[row] or names[row]
    table.images["file_name"] = np.array(names, object)
    folders = {path.rpartition("/")[0] for path in found if path}
    strays = [name for name in sorted(set(files) - set(found)) if name.rpartition("/")[0] in folders]
    table.note("images_without_labels", strays)


def check_pictures(table: BoxTable, rows: np.ndarray | None = None, pixels: bool = False) -> None:
    """Take missing sizes from the pictures, and mark those that are unreadable or contradict their labels."""
    images = table.images
    size = images[["width", "height"]].to_numpy(copy=True)
    fault, upright = images.fault.to_numpy(copy=True), images.upright.to_numpy(copy=True)
    located = np.flatnonzero(images.path != "")
    rows = located if rows is None else np.intersect1d(rows, located)
    for row in track(rows.tolist(), "Checking pictures", len(rows)):
        path = table.image_path(row)
        assert path
        try:
            width, height, turned = read_header(path, pixels)
        except InputError:
            fault[row] = "unreadable"
            continue
        if np.isnan(size[row, 0]):
            size[row] = width, height
        elif turned and width != height and tuple(size[row]) == (height, width):
            upright[row] = False  # the tool showed the stored pixels, so the boxes are in their frame
        elif tuple(size[row]) != (width, height):
            fault[row] = f"labelled as {size[row, 0]:g} x {size[row, 1]:g}, but it is {width} x {height}"
    images[["width", "height"]], images["fault"], images["upright"] = size, fault, upright

    sized = images.relative.to_numpy() & ~np.isnan(size[:, 0])
    if sized.any():
        scale = np.where(sized[:, None], np.tile(size, 2), 1)
        table.boxes[XYWH] *= scale[table.boxes.image.to_numpy()]
        images["relative"] &= ~sized


def digest_pictures(table: BoxTable, only_possible_copies: bool = False) -> None:
    paths = [table.image_path(row) for row in range(len(table.images))]
    if only_possible_copies:
        sizes = [path and path.stat().st_size for path in paths]
        uses = Counter(sizes)
        paths = [path if uses[size] > 1 else None for path, size in zip(paths, sizes, strict=True)]
    table.images["digest"] = np.array([file_digest(path) if path else "" for path in paths], object)


def find_beside(table: BoxTable, folder: Path, extension: str) -> list[str | None]:
    """For each image, the file under `folder` that has its name and another extension."""
    files = [name for name in files_under(folder) if name.lower().endswith(f".{extension}")]
    names = [path or lookup for path, lookup in zip(table.images.path, table.images.lookup, strict=True)]
    return find_files([with_extension(name, extension) for name in names], files)
