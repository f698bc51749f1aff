import sqlite3

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.helpers import coco, picture, trace, write, write_traces
from whymiss import InputError, explain_misses, read_labels

BOXES = [(0, 0, (10, 10, 20, 20)), (1, 1, (10, 10, 20, 20)), (2, 0, (10, 10, 20, 20))]
ON = (10, 10, 30, 30)


@pytest.fixture
def case(tmp_path):
    """Object 0 is found, 2 is taken for a cat, and 3 scores 0.2."""
    content = coco(BOXES)
    content["annotations"][0]["id"] = 0
    for image in range(3):
        picture(tmp_path / f"images/{image}.png", colour="#404040")
    traces = write_traces(tmp_path / "traces", [trace([ON], [score, 0], [0, 0]) for score in (0.9, 0.8, 0.2)])
    return "misses", write(tmp_path / "labels.json", content), "--traces", traces


def test_only_what_changed_is_traced_again(tmp_path, whymiss, case):
    run = *case, "--out", tmp_path / "out"
    assert whymiss(*run)["mechanisms"] == {"localisation": 0, "interclass": 1, "background": 1, "calibration": 0}
    mine = write(tmp_path / "out/pictures/background/mine.txt", "not written by whymiss")
    assert (mine.parent / "2_3.jpg").exists()
    assert whymiss(*run, "--score", 0.1)["misses"] == 1
    assert "0 images traced, 3 reused" in whymiss.said
    assert list(mine.parent.iterdir()) == [mine]
    whymiss(*run, "--score", 0.95)
    assert pd.read_csv(tmp_path / "out/misses.csv").annotation_id.tolist() == [0, 2, 3]

    write(case[1], coco([BOXES[0], (1, 0, (10, 10, 20, 20)), BOXES[2]]))
    corrected = whymiss(*run)
    assert (corrected["misses"], corrected["ap50"]) == (1, 1)
    assert "1 images traced, 2 reused" in whymiss.said
    write_traces(case[3], [trace([], [])])
    assert whymiss(*run)["misses"] == 2


def test_evidence_of_a_newer_release_is_refused(tmp_path, whymiss, case):
    whymiss(*case, "--out", tmp_path / "out", "--pictures", 0)
    sqlite3.connect(tmp_path / "out/evidence.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer release"):
        whymiss(*case, "--out", tmp_path / "out")


def test_any_one_miss_can_be_drawn(tmp_path, whymiss, case):
    whymiss(*case, "--out", tmp_path / "out", "--pictures", 0, "--draw", "1:2")
    (file,) = (tmp_path / "out").rglob("*.jpg")
    assert file.relative_to(tmp_path).as_posix() == "out/pictures/interclass/1_2.jpg"
    # The picture is 375 x 300 from (12, 40), so the box's left side is at x = 49.
    red, green, blue = np.asarray(Image.open(file), int)[110:140, 49:51].mean(axis=(0, 1))
    assert red > green + 60 and red > blue + 60
    study = explain_misses(read_labels(case[1]), traces=case[3])
    assert study.figure(3).axes[0].images[0].get_size() == (340, 806)
    with pytest.raises(InputError, match="it is found"):
        study.figure(0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": [[3.2, -4]]}, "are they logits"),
        ({"scores": [[0.1, 0.1, 0.8]]}, r"`scores`: expected 1 x 2 .*found shape \(1, 3\)"),
        ({"boxes": [[0, 0, np.nan, 1]]}, "not finite"),
        ({"detection_classes": [2]}, "from 0 to 1, found 2"),
        ({"detection_boxes": [[50, 50, 20, 20]]}, "width, height"),
        ({"boxes": np.array([{}], object)}, "plain arrays"),
        ({"boxes": None}, "no `boxes`"),
        (None, "no trace for 1 of the images: 1.png"),
    ],
)
def test_bad_traces(whymiss, case, changes, message):
    (case[3] / "1.npz").unlink()
    if changes:
        arrays = vars(trace([ON], [0.9, 0], [0, 0])) | changes
        np.savez(case[3] / "1.npz", **{name: value for name, value in arrays.items() if value is not None})
    with pytest.raises(InputError, match=message):
        whymiss(*case)


def test_predictions_alone(tmp_path, whymiss, case):
    def run(image, category, *more):
        results = [{"image_id": image, "category_id": category, "bbox": [10, 10, 20, 20], "score": 0.9}]
        return whymiss(
            *case[:2], "--predictions", write(tmp_path / "r.json", results), "--out", tmp_path / "out", *more
        )

    assert run(0, 1)["mechanisms"] == {"unknown": 2}
    assert len(list((tmp_path / "out/pictures/unknown").iterdir())) == 2
    assert run("1.png", 16, "--classes", "coco80", "--pictures", 0)["misses"] == 2
    assert run("1.png", 17, "--classes", "coco91", "--pictures", 0)["misses"] == 3
    with pytest.raises(InputError, match=r"category_id 0 is not among 1, 11.*--classes"):
        run(0, 0)
    with pytest.raises(InputError, match="not among the labels"):
        run(99, 1)


def test_compare_as_a_gate(tmp_path, whymiss, case):
    base, new = tmp_path / "base", tmp_path / "new"
    whymiss(*case, "--out", base, "--pictures", 0)
    write_traces(case[3], [trace([], []), trace([ON], [0, 0.1]), trace([ON], [0.9, 0], [0, 0])])
    whymiss(*case, "--out", new, "--pictures", 0)
    result = whymiss(
        "compare", base, new, "--max-recall-drop", 0, "--max-precision-drop", 0, "--out", tmp_path / "diff"
    )
    assert [result[key] for key in ("gained", "lost", "changed", "precision")] == [1, 1, 1, {"base": 0.5, "new": 1}]
    assert result["classes"]["cat"] == {
        "objects": 2,
        "base recall": 0.5,
        "new recall": 0.5,
        "base precision": 0.5,
        "new precision": 1,
    }
    assert pd.read_csv(tmp_path / "diff/changes.csv").change.tolist() == ["lost", "changed", "gained"]
    assert whymiss("compare", new, base, "--max-precision-drop", 0.49, code=1)["regressions"]
    assert not whymiss("compare", new, base, "--max-precision-drop", 0.5)["regressions"]
    write(case[1], coco(BOXES[:2], images=3))
    whymiss(*case, "--out", new, "--pictures", 0)
    with pytest.raises(InputError, match="same images and labels"):
        whymiss("compare", base, new)
