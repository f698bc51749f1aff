"""The sample through DVC; then each stage at the sample's size and ten times that, with one epoch of training."""

import os
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from PIL import Image

from benchmarks.timing import python
from whymiss.datasets.sample import crowds, scenes
from whymiss.files import read_yaml, write_text

ROOT = Path(__file__).resolve().parent.parent


def write_classes(folder: Path, count: int) -> None:
    """Noise, since there are too few handwritten digits for ten samples."""
    for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(count, 64, 64, 3), dtype=np.uint8)):
        (folder / str(index % 10)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{index % 10}/{index}.jpg")


def stages(folder: Path, times: int) -> pd.DataFrame:
    write_classes(folder / "tinyimagenet", 1700 * times)
    scenes.write_sample(folder / "coco", 400 * times, 120 * times)
    crowds.write_sample(folder / "crowd", 60 * times, 20 * times)
    params = read_yaml(ROOT / "params.yaml")
    del params["detectors"]["retinanet"]
    for section in ("tinyimagenet", "coco", "crowd"):
        params[section]["source"] = str(folder / section)
    for training in (params["train"], params["detectors"]["faster_rcnn"]["train"], params["regressor"]):
        training["epochs"] = 1
    write_text(folder / "params.yaml", yaml.safe_dump(params))
    shutil.copytree(ROOT / "data/sources", folder / "data/sources")
    os.environ |= {"PYTHONPATH": str(ROOT), "WHYMISS_CACHE": str(folder / "cache")}
    with chdir(folder):
        runs = {
            name: python("-m", f"stages.{name}", *["faster_rcnn"] * ("foreach" in stage))[:2]
            for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()
        }
    return pd.DataFrame(runs, index=["seconds", "MB"]).T


def through_dvc(folder: Path) -> None:
    """In a clean clone of the last commit."""
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    who = {f"GIT_{role}_{part}": "bench@localhost" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    with chdir(folder / "clone"):
        for line in ("repro --force --no-run-cache", "repro", *(f"exp run -S anchors.k={k}" for k in (6, 7, 4))):
            print(f"dvc {line}: {python('-m', 'dvc', *line.split(), WHYMISS_CACHE=str(folder / 'cache'), **who)}")


with TemporaryDirectory() as name:
    through_dvc(Path(name))
tables = {}
for size in (1, 10):
    with TemporaryDirectory() as name:
        tables[f"x{size}"] = stages(Path(name), size)
print(pd.concat(tables, axis=1).round(1).to_string())
