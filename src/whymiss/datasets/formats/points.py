"""Head points as ShanghaiTech and UCF_CC_50 store them, or in a CSV file."""

import csv
import io
import math
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from scipy.sparse.csgraph import connected_components

from whymiss.datasets.crowds import CrowdImage, CrowdSet
from whymiss.datasets.finder import find_files
from whymiss.errors import InputError, listing
from whymiss.files import file_digest, files_under, read_text
from whymiss.images import is_image, load_image
from whymiss.progress import track, warn

MARGIN = 0.1  # of the picture's side: a point further outside is in another frame, not a slip of the hand


def read_crowds(root: Path, name: str, part: str = "A") -> CrowdSet:
    """`part` chooses where a folder holds both parts of ShanghaiTech."""
    if not root.is_dir():
        raise InputError(f"{root}: expected the folder that holds both the pictures and their points")
    files = files_under(root)
    if len({match[1] for file in files if (match := re.search(r"(?:^|/)part_([AB])", file))}) > 1:
        files, name = [file for file in files if re.search(f"(^|/)part_{part}", file)], f"{name} {part}"
    images = _shanghaitech(root, files) or _ucf(root, files) or _csv(root, files)
    if not images:
        raise InputError(f"{root}: found no GT_*.mat (ShanghaiTech), *_ann.mat (UCF_CC_50) or CSV of image,x,y")
    _inspect(root, images)
    return CrowdSet(name, root, images)


def _from_mat(
    root: Path, files: list[str], picture_of: dict[str, str], points_in: Callable[[dict[str, Any]], Any]
) -> list[CrowdImage]:
    images = []
    found = find_files(list(picture_of.values()), [file for file in files if is_image(file)]) if picture_of else []
    for mat, picture in zip(picture_of, found, strict=True):
        if picture is None:
            raise InputError(f"{root / mat}: its picture, {picture_of[mat]}, is missing")
        try:
            points = np.asarray(points_in(loadmat(root / mat)), float).reshape(-1, 2)
        except (MatReadError, OSError, ValueError, LookupError, TypeError, NotImplementedError) as error:
            raise InputError(f"{root / mat}: holds no head points that can be read ({error})") from None
        images.append(CrowdImage(picture, points, test="test_data" in PurePosixPath(picture).parts))
    folders = {PurePosixPath(image.file).parent for image in images}
    if bare := sorted({file for file in files if is_image(file) and PurePosixPath(file).parent in folders} - {*found}):
        warn(f"left out {len(bare):,} pictures that have no .mat file: {listing(bare)}")
    return images


def _shanghaitech(root: Path, files: list[str]) -> list[CrowdImage]:
    matches = (re.fullmatch(r"(.*)ground[-_]truth/GT_(.*)\.mat", file) for file in files)
    picture_of = {match[0]: f"{match[1]}images/{match[2]}.*" for match in matches if match}
    return _from_mat(root, files, picture_of, lambda mat: mat["image_info"][0, 0][0, 0][0])


def _ucf(root: Path, files: list[str]) -> list[CrowdImage]:
    picture_of = {file: file.removesuffix("_ann.mat") + ".*" for file in files if file.endswith("_ann.mat")}
    return _from_mat(root, files, picture_of, lambda mat: mat["annPoints"])


def _csv(root: Path, files: list[str]) -> list[CrowdImage]:
    points: dict[str, list[tuple[float, float]]] = {}
    tests = set()
    tables = [file for file in files if file.lower().endswith(".csv")]
    for table in tables:
        for name, point, is_test in _rows(root / table):
            name = str(PurePosixPath(table).parent / name)
            points.setdefault(name, []).extend([point] if point else [])
            tests.update([name] * is_test)
    if not points:
        return []
    pictures = [file for file in files if is_image(file)]
    found = dict(zip(points, find_files(list(points), pictures), strict=True))
    if lost := [name for name, file in found.items() if file is None]:
        raise InputError(f"{root}: {listing(tables)} names pictures that are missing or not unique: {listing(lost)}")
    name_of = {file: name for name, file in found.items() if file}
    folders = {PurePosixPath(file).parent for file in name_of}
    pictures = [file for file in pictures if PurePosixPath(file).parent in folders]
    if bare := [file for file in pictures if file not in name_of]:
        if len(bare) > len(name_of):
            raise InputError(
                f"{root}: most pictures have no row in {listing(tables)}: {listing(bare)}. Move unlabelled pictures "
                "away, and give each picture of nobody a row with x and y left empty"
            )
        warn(f"{len(bare):,} pictures have no points, and count as showing nobody: {listing(bare)}")
    return [
        CrowdImage(
            file,
            np.reshape(points.get(name_of.get(file, ""), []), (-1, 2)),
            test=name_of.get(file) in tests or "test" in PurePosixPath(file).parts,
        )
        for file in pictures
    ]


def _rows(path: Path) -> list[tuple[str, tuple[float, float] | None, bool]]:
    text = read_text(path)
    # The header's own separator, since spreadsheets save with any of these.
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
    header = [cell.lower() for cell in lines[0][1]] if lines else []
    if any(header.count(column) != 1 for column in ("image", "x", "y")):
        raise InputError(f"{path}: expected the columns image, x and y in the first line, found {listing(header)}")
    rows = []
    for number, cells in lines[1:]:
        row = dict(zip(header, cells + [""] * len(header), strict=False))
        try:
            x, y = (float(row[axis].replace(",", ".") if separator == ";" else row[axis] or "nan") for axis in "xy")
        except ValueError:
            x = y = math.nan
        marked = math.isfinite(x + y)
        if not row["image"] or any(cells[len(header) :]) or (not marked and (row["x"] or row["y"])):
            raise InputError(f"{path}, line {number}: expected a picture's name and two numbers, found {cells}")
        rows.append((row["image"], (x, y) if marked else None, row.get("split", "").lower() == "test"))
    return rows


def _inspect(root: Path, images: list[CrowdImage]) -> None:
    """Open every picture before the long work starts, check its points, and find the copies of one photograph."""
    thumbnails = []
    for image in track(images, "Checking pictures", len(images)):
        picture = load_image(root / image.file)
        outside = ~(np.abs(image.points / picture.size - 0.5) <= 0.5 + MARGIN).all(axis=1)
        if outside.sum() > 0.05 * len(outside) or not np.isfinite(image.points).all():
            raise InputError(
                f"{root / image.file}: {outside.sum():,} of {len(outside):,} points, such as "
                f"{image.points[outside][0].tolist()}, lie far outside its {picture.width} x {picture.height} pixels"
            )
        image.digest = file_digest(root / image.file)
        grey = np.asarray(picture.convert("L").resize((32, 32), Image.Resampling.BOX), np.float32).ravel()
        thumbnails.append((grey - grey.mean()) / (np.linalg.norm(grey - grey.mean()) + 1e-6))
    if all((np.abs(image.points) <= 1).all() for image in images):
        raise InputError(f"{root}: expected points in pixels, but there are none beyond (1, 1)")
    alike = np.stack(thumbnails) @ np.stack(thumbnails).T > 0.995
    for image, scene in zip(images, connected_components(alike, directed=False)[1], strict=True):
        image.scene = int(scene)
