"""YOLO and Darknet: one text file per image, with boxes as fractions of it."""

import math
from pathlib import Path, PurePosixPath

from whymiss.datasets.finder import find_files, with_extension
from whymiss.datasets.formats.shapes import Box, around_polygon
from whymiss.datasets.names import read_names
from whymiss.datasets.splits import split_in
from whymiss.datasets.table import BoxTable, box_frame, image_frame
from whymiss.errors import InputError, listing
from whymiss.files import read_text, read_yaml
from whymiss.images import is_image

_NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels", "_classes.txt", "predefined_classes.txt")
_LIST_FILES = ("train.txt", "val.txt", "valid.txt", "validation.txt", "test.txt")


def read_yolo(root: Path, files: list[str], config: Path | None = None) -> BoxTable | None:
    """`files` are all the paths under `root`. The folders named in `data.yaml` are often wrong, so they go unread."""
    pictures = [name for name in files if is_image(name)]
    picture_stems = {PurePosixPath(name).stem for name in pictures}
    labels = [
        file
        for file in (PurePosixPath(name) for name in files if name.lower().endswith(".txt"))
        if file.name not in _NAME_FILES + _LIST_FILES and (file.stem in picture_stems or _holds_boxes(root, file))
    ]
    if not labels:
        return None
    config = config or _names_file(root, files)
    names = read_names(config) if config else None
    keypoints = bool(config and config.suffix in (".yaml", ".yml") and "kpt_shape" in read_yaml(config))

    image, label, xywh, polygons = [], [], [], []
    for row, file in enumerate(labels):
        for number, line in enumerate(read_text(root / file).splitlines(), 1):
            if words := line.split()[: 5 if keypoints else None]:
                try:
                    index, box = _parse(words, names)
                except InputError as error:
                    raise InputError(f"{root / file}, line {number}: {error}") from None
                image.append(row)
                label.append(index)
                xywh.append(box)
                if len(words) > 5:
                    polygons.append(f"{file}, line {number}")

    places = [PurePosixPath(*("images" if part == "labels" else part for part in file.parts)) for file in labels]
    lookups = [with_extension(str(place), "*") for place in places]
    # To YOLO, a picture without a label file, among pictures that have one, is a picture of nothing.
    found = set(find_files(lookups, pictures)) - {None}
    folders = {PurePosixPath(name).parent for name in found if name}
    lookups += [name for name in pictures if name not in found and PurePosixPath(name).parent in folders]
    stems = [PurePosixPath(name).stem for name in lookups]
    classes = names or [str(index) for index in range(max(label, default=-1) + 1)]
    table = BoxTable(
        root.resolve().name,
        image_frame(
            image_id=stems,
            file_name=[name.removesuffix(".*") for name in lookups],
            lookup=lookups,
            relative=[True] * len(lookups),
        ),
        box_frame(xywh, image=image, label=label),
        classes,
        list(range(len(classes))),
        _splits(root, files, lookups),
    )
    table.note("polygons", polygons)
    table.note("unnamed_classes", [] if names else classes)
    return table


def _holds_boxes(root: Path, file: PurePosixPath) -> bool:
    """Tells a label file from a README."""
    if "ImageSets" in file.parts or file.name.lower().startswith(("readme", "license")):
        return False
    return "labels" in file.parts or (root / file).read_bytes().lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b"0123456789"


def _names_file(root: Path, files: list[str]) -> Path | None:
    def among(folder: Path, names: list[str]) -> list[Path]:
        paths = [folder / name for name in names if name.endswith((".names", ".yaml", ".yml", *_NAME_FILES))]
        return [path for path in paths if path.suffix not in (".yaml", ".yml") or "names" in read_yaml(path)]

    found = among(root, files)
    above = root.resolve()
    # Given `export/train/labels`, the names are in `export`.
    while not found and (above.name in ("labels", "obj") or split_in([above.name])):
        above = above.parent
        found = among(above, sorted(path.name for path in above.iterdir() if path.is_file()))
    if len({tuple(read_names(path)) for path in found}) > 1:
        raise InputError(f"{root}: {listing(found)} give different class names; keep one of them")
    return found[0] if found else None


def _parse(words: list[str], names: list[str] | None) -> tuple[int, Box]:
    try:
        index, *numbers = values = [float(word) for word in words]
    except ValueError:
        raise InputError(f"expected 5 numbers (class x y width height), found {' '.join(words)[:80]!r}") from None
    if len(words) < 5 or len(words) % 2 == 0:
        hint = "; with a score at the end, these are detections, not labels" if len(words) == 6 else ""
        raise InputError(f"expected 5 numbers (class x y width height), found {len(words)}{hint}")
    if not all(map(math.isfinite, values)) or max(numbers) > 2:
        raise InputError(f"expected fractions of the image, from 0 to 1, found {' '.join(words[1:9])}")
    count = len(names) if names else 100_000
    if not index.is_integer() or not 0 <= index < count:
        raise InputError(f"expected a class from 0 to {count - 1}, found {words[0]}")
    if len(numbers) > 4:
        return int(index), around_polygon(numbers)
    x, y, width, height = numbers
    return int(index), (x - width / 2, y - height / 2, width, height)


def _splits(root: Path, files: list[str], lookups: list[str]) -> dict[str, list[int]]:
    splits: dict[str, list[int]] = {}
    for row, name in enumerate(lookups):
        if split := split_in(name.split("/")[:-1]):
            splits.setdefault(split, []).append(row)
    if len(splits) > 1:
        return splits
    places = {with_extension(name, "txt"): row for row, name in enumerate(lookups)}
    for file in (PurePosixPath(name) for name in files if name.rpartition("/")[2] in _LIST_FILES):
        listed = [with_extension(line.strip(), "txt") for line in read_text(root / file).splitlines() if line.strip()]
        if rows := sorted({places[name] for name in find_files(listed, list(places)) if name}):
            splits[file.stem] = rows
    return splits
