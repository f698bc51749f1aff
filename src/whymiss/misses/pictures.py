"""The picture of a miss: the object on the left, and on the right what the detector did there."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from whymiss.boxes.maths import box_iou, corners
from whymiss.colours import SKY
from whymiss.datasets.pictures import check_pictures
from whymiss.datasets.table import XYWH
from whymiss.drawing import captioned, font, sheet, shortened, warmth
from whymiss.errors import InputError
from whymiss.images import load_image
from whymiss.misses.mechanisms import CAUSE, CAUSES, NAMES
lazy from whymiss.misses.study import MissStudy

PANEL = (400, 300)
RED, GREEN = "#F03B20", "#00D69A"  # an orange red and a blue green, which stay apart for colour-blind readers


class Mark(NamedTuple):
    box: np.ndarray
    colour: Any
    text: str = ""
    width: int = 2
    below: bool = False
    over_text: bool = False


def _panel(image: Image.Image, view: np.ndarray, marks: list[Mark], size: tuple[int, int] = PANEL) -> Image.Image:
    """The part `view` of the picture, as large as fits, with marks on it."""
    scale = min(size / (view[2:] - view[:2]))
    width, height = np.maximum(((view[2:] - view[:2]) * scale).round(), 1).astype(int).tolist()
    page = Image.new("RGB", size, "#202020")
    margin = ((size[0] - width) // 2, (size[1] - height) // 2)
    page.paste(image.resize((width, height), Image.Resampling.BILINEAR, tuple(view.tolist()), 2), margin)
    draw = ImageDraw.Draw(page)
    placed = [((mark.box.reshape(2, 2) - view[:2]) * scale + margin).clip(-9, max(size) + 9) for mark in marks]

    def outline(over_text: bool) -> None:
        for mark, points in zip(marks, placed, strict=True):
            if mark.over_text == over_text:
                draw.rectangle(np.sort(points, axis=0).ravel().tolist(), outline=mark.colour, width=mark.width)

    outline(over_text=False)
    tags = np.empty((0, 4))
    for mark, ((left, top), (_, bottom)) in zip(marks[::-1], placed[::-1], strict=True):
        if mark.text:
            text = shortened(mark.text, size[0] - 8)
            length = font().getlength(text) + 6
            x, y = max(0, min(left, size[0] - length)), np.clip(bottom if mark.below else top - 17, 0, size[1] - 17)
            tag = np.array([[x, y, x + length, y + 17]])
            if len(marks) > 4 and box_iou(tag, tags).any():  # in a throng, only the marks on top get their text
                continue
            tags = np.vstack([tags, tag])
            draw.rectangle(tag[0].tolist(), mark.colour)
            draw.text((x + 3, y + 1), text, "black", font())
    outline(over_text=True)
    return page


def _around(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A view of the panel's shape that holds the boxes, with some of their surroundings."""
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    span = np.minimum(max(*(1.7 * (high - low) / PANEL), 0.15) * np.array(PANEL), size)
    start = ((low + high - span) / 2).clip(0, size - span)
    return np.r_[start, np.minimum(start + span, size)]


class MissPainter:
    def __init__(self, study: MissStudy, objects: list[int]) -> None:
        """`objects` will be drawn. With traces or predictions, their pictures have not been checked yet."""
        check_pictures(study.table, study.evidence.object_image[objects])
        self.study, self.table, self.found = study, study.table, study.evidence.detections
        self.boxes = corners(self.table.boxes[XYWH].to_numpy())
        self.causes, self.blamed = study.attribution.causes()
        self.names, self.columns = self.table.class_names(), study.dump.detector.classes
        self._last: tuple[int, Image.Image] | None = None

    def _image(self, row: int) -> Image.Image:
        if not self._last or self._last[0] != row:
            if not (path := self.table.image_path(row)):
                raise InputError(f"no picture of {self.table.images.file_name[row]} was found; give --images")
            if fault := self.table.images.fault.iat[row]:
                raise InputError(f"{path} is not drawn: {fault}")
            self._last = row, load_image(path, self.table.images.upright.iat[row])
        return self._last[1]

    def _source(self, row: int) -> str:
        return f"{self.table.name}: {self.table.images.file_name.iat[row]}"

    def _detections(self, row: int) -> np.ndarray:
        own = self.found[slice(*np.searchsorted(self.study.evidence.detection_image, (row, row + 1)))]
        return own[own["score"] >= np.float32(self.study.params.score_threshold)]

    def _scored(self, entry: Any, index: int, colour: str, below: bool = False) -> Mark:
        iou = box_iou(self.boxes[index][None], entry["box"][None].astype(float))[0, 0]
        text = f"{self.columns[entry['column']]} {entry['score']:.2f}, IoU {iou:.2f}"
        return Mark(entry["box"], colour, text, below=below)

    def miss(self, index: int) -> Image.Image:
        row, box = int(self.study.evidence.object_image[index]), self.boxes[index]
        image, mechanism = self._image(row), NAMES[self.study.verdicts[index]]
        marks, verdict = self._explain(index, row, mechanism)
        left = _panel(image, np.array([0, 0, *image.size]), [Mark(box, RED, self.names[index])])
        view = _around(np.array([box, *(mark.box for mark in marks if mark.text)]), image.size)
        right = _panel(image, view, [*marks, Mark(box, "white", width=1)])
        about = f"Missed {self.names[index]}, annotation {self.table.boxes.annotation_id.iat[index]}"
        return sheet(
            [[captioned(left, about, self._source(row)), captioned(right, f"{self.study.name}: {mechanism}", verdict)]]
        )

    def _explain(self, index: int, row: int, mechanism: str) -> tuple[list[Mark], str]:
        attribution, facts = self.study.attribution, self.study.evidence.objects[index]
        if mechanism == "calibration":
            marks = [self._scored(attribution.points[attribution.own[index]], index, GREEN, below=True)]
            if self.blamed[index] >= 0:
                marks.insert(0, self._scored(self.found[self.blamed[index]], index, RED))
                if self.causes[index] == CAUSE["matched_elsewhere"] and marks[0].text == marks[1].text:
                    marks.pop()  # they are one box
            elif self.causes[index] == CAUSE["unknown"]:
                near = self._detections(row)
                near = near[near["label"] == attribution.labels[index]]
                overlap = box_iou(marks[0].box[None], near["box"])[0]
                if overlap.any():
                    marks.insert(0, self._scored(near[overlap.argmax()], index, RED))
                    return marks, "Cause unknown; in red, the closest detection"
            cause = list(CAUSES.values())[self.causes[index]]
            return marks, cause[0].upper() + cause[1:]
        if mechanism == "interclass":
            point = attribution.points[attribution.other[index]]
            return [self._scored(point, index, SKY)], f"Found, but as {self.columns[point['column']]}"
        if mechanism == "unknown":
            near = self._detections(row)
            ious = box_iou(self.boxes[index][None], near["box"].astype(float))[0]
            best = [place for place in np.argsort(-ious)[:2] if ious[place] > 0]
            marks = [self._scored(near[place], index, SKY, below=bool(rank)) for rank, place in enumerate(best)]
            return marks, "The closest detections" if marks else "No detection touches it"
        first = np.searchsorted(self.study.evidence.object_image, row)
        nearby = self.study.store.nearby(self.study.dump.keys[row])[index - first]
        if mechanism == "background":
            score = "" if np.isnan(facts["background"]) else f", background {facts['background']:.2f}"
            mark = Mark(nearby["boxes"][0], SKY, f"IoU {facts['regressed_iou']:.2f}{score}")
            return [mark], f"Found, but no class scores {self.study.params.score_threshold:g}"
        boxes = nearby["proposals" if mechanism == "proposal" else "boxes"]
        boxes = boxes[~np.isnan(boxes[:, 0])][::-1]
        ious = box_iou(self.boxes[index][None], boxes.astype(float))[0]
        colours = warmth(0.25 + 0.75 * ious / attribution.iou)
        marks = [Mark(box, tuple(colour.tolist()), width=1) for box, colour in zip(boxes, colours, strict=True)]
        marks[-1:] = [mark._replace(text=f"best IoU {ious[-1]:.2f}", width=2) for mark in marks[-1:]]
        kind = "proposals" if mechanism == "proposal" else "regressed boxes"
        return marks, f"The {len(boxes)} closest {kind}; warmer fits better"

    def detections(self, row: int) -> Image.Image:
        """An image's detections, and its misses in red."""
        image, missed = self._image(row), self.study.missed
        missed = missed[self.study.evidence.object_image[missed] == row]
        marks = [
            Mark(entry["box"], GREEN, f"{self.columns[entry['column']]} {entry['score']:.2f}")
            for entry in self._detections(row)
        ]
        title = f"{self.study.name}: {len(marks)} detections in green, {len(missed)} misses in red"
        marks = [*marks[::-1], *(Mark(box, RED, over_text=True) for box in self.boxes[missed])]
        return captioned(_panel(image, np.array([0, 0, *image.size]), marks, (640, 480)), title, self._source(row))
