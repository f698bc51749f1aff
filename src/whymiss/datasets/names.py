"""Class names: COCO's, and those in a user's file."""

from pathlib import Path

lazy import yaml

from whymiss.errors import InputError
from whymiss.files import read_text, read_yaml

# By COCO id, from 0. An empty name is an id that COCO never used.
_BY_ID = (
    ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
COCO80 = [name for name in _BY_ID.split(",") if name]
COCO91 = ["__background__", *(name or "N/A" for name in _BY_ID.split(",")[1:])]
BUILT_IN = {"coco80": COCO80, "coco91": COCO91}


def read_names(path: Path) -> list[str]:
    """From a file of one name per line, or from the `names` of a YOLO `data.yaml`."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [name for line in read_text(path).splitlines() if (name := line.strip())]
    read_yaml(path)
    # As text: YAML would read the classes `no`, `on` and `010` as False, True and 8.
    names = yaml.load(read_text(path), yaml.BaseLoader).get("names")
    if isinstance(names, dict) and all(key.isdecimal() and int(key) < 10**6 for key in names):
        by_number = {int(key): name for key, name in names.items()}
        names = [by_number.get(number, str(number)) for number in range(max(by_number, default=-1) + 1)]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: expected `names`, as a list or as numbered lines")
    return names


def parse_names(given: str) -> list[str]:
    """`coco80`, `coco91`, a file of names, or names with commas between them."""
    if given in BUILT_IN:
        return BUILT_IN[given]
    if given.lower().endswith((".txt", ".names", ".yaml", ".yml")):
        return read_names(Path(given))
    return [name.strip() for name in given.split(",")]
