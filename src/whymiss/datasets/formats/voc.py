"""Pascal VOC: one XML file per image."""

import math
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from whymiss.datasets.formats.shapes import Box, around_rotated
from whymiss.datasets.splits import split_in
from whymiss.datasets.table import BoxTable, box_frame, image_frame
from whymiss.errors import InputError
from whymiss.files import read_text


def read_voc(root: Path, files: list[str]) -> BoxTable | None:
    """`files` are all the paths under `root`."""
    images: list[dict] = []
    boxes: list[tuple[int, str, Box, bool]] = []
    rotated = []
    splits: dict[str, list[int]] = {}
    for file in (PurePosixPath(name) for name in files if name.lower().endswith(".xml")):
        path = root / file
        try:
            top = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{path}: not valid XML: {error}") from None
        if top.tag != "annotation":
            continue
        for number, element in enumerate(top.findall("object"), 1):
            box, degrees = _box(element, f"{path}, object {number}")
            if degrees % 180:
                box = around_rotated(box, degrees)
                rotated.append(f"{file}, object {number}")
            if not (name := element.findtext("name", "").strip()):
                raise InputError(f"{path}, object {number}: it has no <name>")
            boxes.append((len(images), name, box, element.findtext("difficult", "").strip().lower() in ("1", "true")))
        if split := split_in(file.parent.parts):
            splits.setdefault(split, []).append(len(images))
        # The file's own name is surer than its <filename>, which goes stale when pictures are renamed.
        place = PurePosixPath(*("JPEGImages" if part == "Annotations" else part for part in file.parent.parts))
        width, height = (_number(top, f"size/{side}", str(path), default=0) for side in ("width", "height"))
        images.append(
            {
                "image_id": file.stem,
                "file_name": top.findtext("filename", "").strip() or file.stem,
                "lookup": f"{place / file.stem}.*",
                "width": width,
                "height": height,
            }
        )
    if not images:
        return None
    classes = sorted({name for _, name, _, _ in boxes})
    label_of = {name: label for label, name in enumerate(classes)}
    table = BoxTable(
        root.resolve().name,
        image_frame(**{column: [image[column] for image in images] for column in images[0]}),
        box_frame(
            [box for _, _, box, _ in boxes],
            image=[image for image, _, _, _ in boxes],
            label=[label_of[name] for _, name, _, _ in boxes],
            difficult=[difficult for _, _, _, difficult in boxes],
        ),
        classes,
        list(classes),  # VOC numbers none
    )
    table.splits = splits | _image_sets(root, files, table)
    table.note("rotated_boxes", rotated)
    return table


def _number(element: Element, tag: str, where: str, default: float | None = None) -> float:
    text = element.findtext(tag, "").strip()
    if not text and default is not None:
        return default
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: expected a number in <{tag}>, found {text or 'nothing'!r}")


def _box(element: Element, where: str) -> tuple[Box, float]:
    left, top, right, bottom = (_number(element, f"bndbox/{tag}", where) for tag in ("xmin", "ymin", "xmax", "ymax"))
    degrees = _number(element, "attributes/attribute[name='rotation']/value", where, default=0)
    return (left, top, right - left, bottom - top), degrees


def _image_sets(root: Path, files: list[str], table: BoxTable) -> dict[str, list[int]]:
    rows_of: dict[str, list[int]] = {}
    for row, stem in enumerate(table.images.image_id):
        rows_of.setdefault(stem, []).append(row)
    splits: dict[str, list[int]] = {}
    for file in (PurePosixPath(name) for name in files if "ImageSets/Main/" in name and name.endswith(".txt")):
        if file.stem.rpartition("_")[0] in table.classes:  # such as cat_train.txt, which lists one class's images
            continue
        stems = [line.strip().rpartition("/")[2] for line in read_text(root / file).splitlines() if line.strip()]
        stems = [stem if stem in rows_of else PurePosixPath(stem).stem for stem in stems]
        home = str(file).partition("ImageSets/Main/")[0]
        rows = {row for stem in stems for row in rows_of.get(stem, []) if table.images.lookup[row].startswith(home)}
        splits.setdefault(file.stem, []).extend(sorted(rows))
        table.note("listed_without_labels", [f"{file}: {stem}" for stem in stems if stem not in rows_of])
    return {name: rows for name, rows in splits.items() if rows}
