"""Reading labelled boxes, in whichever format they come."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from whymiss.datasets.archive import is_archive, unpack
from whymiss.datasets.formats.coco import read_coco
from whymiss.datasets.formats.coco_folder import read_coco_folder
from whymiss.datasets.formats.text import read_lines
from whymiss.datasets.formats.voc import read_voc
from whymiss.datasets.formats.yolo import read_yolo
from whymiss.datasets.pictures import check_pictures, locate_pictures
from whymiss.datasets.splits import split_in
from whymiss.datasets.table import BoxTable
from whymiss.errors import InputError
from whymiss.files import file_stamp, files_under, key_of, read_yaml
from whymiss.images import is_image
lazy from whymiss.cache import cache_entry


def _read_data_yaml(path: Path) -> BoxTable:
    named = path.parent / str(read_yaml(path).get("path") or "")
    for root in (named, path.parent):
        if root.is_dir() and (table := read_yolo(root, files_under(root), path)):
            table.image_root = root
            return table
    raise InputError(f"{path}: found no YOLO label files in {named}")


def _read_one_xml(path: Path) -> BoxTable:
    if not (table := read_voc(path.parent, [path.name])):
        raise InputError(f"{path}: not a Pascal VOC file; export the labels as COCO, Pascal VOC or YOLO")
    return table


# A new format is one module in `formats/` and one entry here. Of the folder readers, the first to find labels wins.
FILE_READERS: dict[str, Callable[[Path], BoxTable]] = {
    ".json": read_coco,
    ".txt": read_lines,
    ".xml": _read_one_xml,
    ".yaml": _read_data_yaml,
    ".yml": _read_data_yaml,
}
FOLDER_READERS: list[Callable[[Path, list[str]], BoxTable | None]] = [read_coco_folder, read_voc, read_yolo]


def read_boxes(source: Path, images: Path | None = None, look_around: bool = True) -> BoxTable:
    """Read a file, folder or archive of labels, and find their pictures.

    Without `images`, pictures are sought in the folder or, if `look_around`, in the usual places beside the labels.
    They are opened only where their size is needed.
    """
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    path = _unpacked(source) if is_archive(source) else source
    if path.is_dir():
        files = files_under(path)
        table = next((found for read in FOLDER_READERS if (found := read(path, files))), None)
        if table is None:
            raise InputError(f"{source}: found no COCO JSON, Pascal VOC XML or YOLO text labels")
        table.name = source.resolve().name
        table.image_root = path if any(map(is_image, files)) else None
    elif read_file := FILE_READERS.get(path.suffix.lower()):
        table = read_file(path)
    else:
        raise InputError(f"{source}: expected a folder, an archive, or a file ending in {', '.join(FILE_READERS)}")
    folder, table.image_root = images or table.image_root, None
    if folder:
        locate_pictures(table, folder)
        if images and table.grouped and not table.images.path.any():
            raise InputError(f"{images}: holds none of the labelled pictures, such as {table.images.file_name[0]}")
    elif look_around and table.grouped:
        _look_around(table, path)
    check_pictures(table, np.flatnonzero(table.images.width.isna()))
    return table


def _look_around(table: BoxTable, labels: Path) -> None:
    home = labels.resolve().parent
    if labels.is_dir():
        places = [home / "images", home / "JPEGImages"] if labels.name.lower() in ("labels", "annotations") else []
    else:
        home = home.parent if home.name.lower() == "annotations" else home
        split = split_in([labels.stem])
        places = [home / split, home / "images" / split] if split else []
        places += [home / "images"]
        places += [home] if any(is_image(path.name) for path in home.iterdir()) else []
    for place in filter(Path.is_dir, places):
        locate_pictures(table, place)
        if table.images.path.any():
            return
        table.image_root = None


def _unpacked(archive: Path) -> Path:
    with cache_entry("unpacked", key_of(str(archive.resolve()), file_stamp(archive)), keep=True) as entry:
        if not (entry / "files").exists():
            shutil.rmtree(entry / "partial", ignore_errors=True)
            unpack(archive, entry / "partial")
            (entry / "partial").rename(entry / "files")
        return entry / "files"
