"""One box per line: `id: 1, height: 782, width: 439, bbox:[359, 292, 83, 199],`.

`id` is the class, as an index into COCO's 80 names. Height and width are the image's.
"""

import re
from pathlib import Path

import numpy as np

from whymiss.datasets.names import COCO80
from whymiss.datasets.table import BoxTable, box_frame, image_frame
from whymiss.errors import InputError
from whymiss.files import read_text

_FORM = "id: CLASS, height: N, width: N, bbox:[N, N, N, N]"
_LINE = re.compile(
    r"\s*".join(re.escape(token) for token in re.findall(r"\w+|\S", _FORM))
    .replace("CLASS", r"(\d+)")
    .replace("N", r"([-+]?\d+(?:\.\d*)?)")
    + r"[\s,]*"
)


def read_lines(path: Path) -> BoxTable:
    rows, places = [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        if not (match := _LINE.fullmatch(line.strip())):
            hint = "; for YOLO labels, give their folder" if line.strip()[0].isdigit() else ""
            raise InputError(f"{path}, line {number}: expected `{_FORM}`, found {line[:80]!r}{hint}")
        if int(match[1]) >= len(COCO80):
            raise InputError(f"{path}, line {number}: expected a class from 0 to 79, found {match[1]}")
        rows.append(match.groups())
        places.append(number)
    if not rows:
        raise InputError(f"{path}: the file is empty")
    values = np.array(rows, float)
    names = [f"line {number}" for number in places]
    images = image_frame(image_id=places, file_name=names, height=values[:, 1], width=values[:, 2])
    boxes = box_frame(values[:, 3:], image=np.arange(len(rows)), label=values[:, 0].astype(int), annotation_id=places)
    return BoxTable(path.name, images, boxes, COCO80, list(range(len(COCO80))), grouped=False)
