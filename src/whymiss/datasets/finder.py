"""Finding the file that an annotation names, under one folder and nowhere else."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile


def _parts(name: str) -> tuple[list[str], str, str]:
    """Folders, stem and extension. macOS stores accents decomposed, so they are composed first."""
    *folders, last = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    stem, dot, extension = last.rpartition(".")
    kept = [folder.casefold() for folder in folders if folder not in ("", ".", "..")]
    return (kept, stem, extension.lower()) if dot else (kept, last, "*")


def with_extension(name: str, extension: str) -> str:
    return re.sub(r"\.[^./\\]*$", "", name) + f".{extension}"


def find_files(names: Sequence[str], files: Sequence[str]) -> list[str | None]:
    """For each name, the one of `files` that it means, or None if there is none or it could mean several.

    Names may carry the folders of the machine that they were written on, and the extension `*` stands for any.
    """
    by_stem, by_place = defaultdict(list), defaultdict(list)
    known_folders = set()
    for file in files:
        folders, stem, extension = _parts(file)
        by_stem[stem.casefold()].append((file, folders, stem, extension))
        by_place[(*folders, stem.casefold())].append((file, folders, stem, extension))
        known_folders.update(folders)

    claims: dict[str, dict[str, tuple[int, int, bool]]] = defaultdict(dict)
    for name in dict.fromkeys(names):
        folders, stem, extension = _parts(name)
        needed = known_folders.intersection(folders)
        fits = []
        candidates = by_place.get((*folders, stem.casefold())) or by_stem.get(stem.casefold(), [])
        for file, its_folders, its_stem, its_extension in candidates:
            # `valid/1.jpg` is not `train/1.jpg`, even when it is the only 1.jpg there is.
            if extension in ("*", its_extension) and (not its_folders or needed.issubset(its_folders)):
                pairs = zip(reversed(folders), reversed(its_folders), strict=False)
                tail = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
                fits.append(((tail, len(set(folders) & set(its_folders)), its_stem == stem), file))
        fits.sort(reverse=True)
        if fits and (len(fits) == 1 or fits[0][0] > fits[1][0]):
            claims[fits[0][1]][name] = fits[0][0]

    found = {}
    for file, rivals in claims.items():
        best = [name for name, fit in rivals.items() if fit == max(rivals.values())]
        if len(best) == 1:
            found[best[0]] = file
    return [found.get(name) for name in names]
