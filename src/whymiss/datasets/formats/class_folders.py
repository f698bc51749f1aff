"""Tiny ImageNet's layout, and any folder with one sub-folder per class."""

from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from whymiss.datasets.classes import ClassSet
from whymiss.errors import InputError, listing
from whymiss.files import files_under, key_of, read_text
from whymiss.images import is_image, load_image, square
from whymiss.progress import track, warn

MANY = 4000  # pictures, from which it pays to start a process for each core
_IS_VAL = {"train": False, "training": False, "val": True, "valid": True, "validation": True, "test": True}
Entry = tuple[str, str, bool]  # file, class, whether it is for validation


def read_class_folders(root: Path, name: str, side: int) -> ClassSet:
    files = files_under(root) if root.is_dir() else []
    if marker := next((file for file in files if file.rpartition("/")[2] == "wnids.txt"), None):
        home = marker.removesuffix("wnids.txt")
        root, files = root / home, [file.removeprefix(home) for file in files if file.startswith(home)]
        entries, readable = _tiny_imagenet(root, files)
    else:
        entries, readable = _folder_per_class([file for file in files if is_image(file)]), {}
    folders = sorted({folder for _, folder, _ in entries})
    if len(folders) < 2:
        raise InputError(f"{root}: expected a folder with pictures in one sub-folder per class, found {len(folders)}")

    pixels = np.empty((len(entries), side, side, 3), np.uint8)
    kept: list[Entry] = []
    unreadable, digests = [], []
    decoded = Parallel(-1 if len(entries) > MANY else 1, return_as="generator")(
        delayed(_decoded)(root.absolute(), [file for file, _, _ in entries[start : start + 256]], side)
        for start in range(0, len(entries), 256)
    )
    for entry, found in zip(
        entries, track(chain.from_iterable(decoded), "Decoding pictures", len(entries)), strict=True
    ):
        if found:
            pixels[len(kept)] = found[0]
            kept.append(entry)
            digests.append(found[1])
        else:
            unreadable.append(entry[0])
    if unreadable:
        warn(f"left out {len(unreadable):,} unreadable pictures: {listing(unreadable, 20)}")
    pixels = pixels[: len(kept)]
    label_of = {folder: label for label, folder in enumerate(folders)}
    uses = Counter(readable.get(folder, folder) for folder in folders)
    words = [readable.get(folder, folder) for folder in folders]
    return ClassSet(
        name,
        pixels,
        labels=np.array([label_of[folder] for _, folder, _ in kept]),
        classes=[word if uses[word] == 1 else f"{word} ({id_})" for word, id_ in zip(words, folders, strict=True)],
        files=[file for file, _, _ in kept],
        official_val=np.array([is_val for _, _, is_val in kept]),
        identity=np.unique(digests, return_inverse=True)[1],
    )


def _decoded(root: Path, files: list[str], side: int) -> list[tuple[np.ndarray, str] | None]:
    """The pixels of each file and their digest, or None if it is unreadable."""
    found: list[tuple[np.ndarray, str] | None] = []
    for file in files:
        try:
            pixels = square(load_image(root / file), side)
            found.append((pixels, key_of(pixels.tobytes())))
        except InputError:
            found.append(None)
    return found


def _tab_pairs(path: Path) -> dict[str, str]:
    pairs = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip():
            fields = line.split("\t")
            if len(fields) < 2:
                raise InputError(f"{path}, line {number}: expected two fields with a tab between them")
            pairs[fields[0].strip()] = fields[1].strip()
    return pairs


def _tiny_imagenet(root: Path, files: list[str]) -> tuple[list[Entry], dict[str, str]]:
    wnids = set(read_text(root / "wnids.txt").split())
    val = _tab_pairs(root / "val/val_annotations.txt")
    entries = []
    for file in filter(is_image, files):
        parts = file.split("/")
        if parts[0] in ("train", "val"):
            wnid = parts[1] if parts[0] == "train" else val.get(parts[-1])
            if wnid is None or wnid not in wnids:
                raise InputError(f"{root / file}: its class ({wnid or 'none is given'}) is not in wnids.txt")
            entries.append((file, wnid, parts[0] == "val"))
    return entries, {wnid: words.split(",")[0] for wnid, words in _tab_pairs(root / "words.txt").items()}


def _folder_per_class(files: list[str]) -> list[Entry]:
    folders = {file: file.split("/")[:-1] for file in files}
    # An archive often holds one top folder.
    while len({parts[0] for parts in folders.values() if parts}) == 1:
        folders = {file: parts[1:] for file, parts in folders.items()}
    has_splits = all(parts[0].lower() in _IS_VAL for parts in folders.values() if parts)
    if loose := [file for file, parts in folders.items() if len(parts) <= has_splits]:
        warn(f"left out {len(loose):,} pictures that are in no class's folder: {listing(loose)}")
    return [
        (file, parts[has_splits], has_splits and _IS_VAL[parts[0].lower()])
        for file, parts in folders.items()
        if len(parts) > has_splits
    ]
