"""Pictures of crowds, with a point on every head."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whymiss.files import read_stored, write_stored

VERSION = 1


@dataclass
class CrowdImage:
    file: str  # under the data set's root
    points: np.ndarray  # [N, 2] x, y in the pixels of the upright picture
    test: bool = False
    scene: int = 0  # shared by copies of one photograph
    digest: str = ""


@dataclass
class CrowdSet:
    name: str
    root: Path
    images: list[CrowdImage]


def save_crowd_set(data: CrowdSet, folder: Path) -> None:
    images = [vars(image) | {"points": image.points.tolist()} for image in data.images]
    content = {"name": data.name, "root": data.root.as_posix(), "images": images}
    write_stored(folder / "crowds.json", "crowd set", VERSION, content)


def load_crowd_set(folder: Path) -> CrowdSet:
    content = read_stored(folder / "crowds.json", "crowd set", VERSION)
    images = [CrowdImage(**image | {"points": np.reshape(image["points"], (-1, 2))}) for image in content["images"]]
    return CrowdSet(content["name"], Path(content["root"]), images)
