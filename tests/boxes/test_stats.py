import pandas as pd

from tests.helpers import coco, picture, write


def test_every_problem_is_counted_with_its_cases(tmp_path, whymiss):
    boxes = [
        (0, 0, (1, 1, 9, 9)),
        (0, 0, (1, 1, 9, 9)),
        (0, 1, (1, 1, 9, 9)),
        (1, 0, (95, 0, 6, 5)),
        (1, 0, (0, 0, 0, 5)),
    ]
    boxes += [(2, 0, (index, 0, 50, 80)) for index in range(6)]
    labels = write(tmp_path / "labels.json", coco(boxes, ("cat", "=dog()", "$x_$"), images=5))
    for name, size in {"0": (100, 80), "1": (50, 40), "3": (100, 80), "stray": (9, 9)}.items():
        picture(tmp_path / f"images/{name}.png", size)
    write(tmp_path / "images/4.png", "no picture")
    write(tmp_path / "images/notes.txt", "no picture either")
    stats = whymiss("stats", labels, "--out", tmp_path / "out")
    assert (stats["images"], stats["boxes"], stats["classes"]) == (5, 11, {"cat": 10, "=dog()": 1})
    once = "empty_boxes boxes_past_edge duplicate_boxes labels_without_images size_mismatch unreadable_images"
    assert stats["problems"] == dict.fromkeys([*once.split(), "rare_classes", "unused_classes"], 1) | {
        "images_without_labels": 3
    }
    cases = pd.read_csv(tmp_path / "out/problems.csv").groupby("problem").case.first()
    assert cases.boxes_past_edge == "1.png, annotation 4: cat [95, 0, 6, 5]"
    assert cases.size_mismatch == "1.png: labelled as 100 x 80, but it is 50 x 40"
    classes = pd.read_csv(tmp_path / "out/classes.csv")
    assert classes[["class", "small", "medium"]].to_numpy().tolist() == [["cat", 4, 6], ["'=dog()", 1, 0]]
