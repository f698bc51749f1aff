import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from tests.helpers import coco, picture, real_data, write
from whymiss import InputError, fit_anchors, read_labels
from whymiss.datasets.finder import find_files
from whymiss.datasets.pictures import check_pictures, digest_pictures
from whymiss.datasets.splits import choose_splits
from whymiss.datasets.table import XYWH, load_table, save_table
from whymiss.images import load_image

BOXES = [(0, 0, (10, 20, 30, 40)), (0, 1, (50, 8, 20, 16)), (1, 1, (0, 0, 100, 80))]
NAMES = ("chat", "éléphant")


def voc(objects, name="x.png", size=(100, 80), extra=""):
    parts = "".join(
        f"<object><name>{label}</name>{extra}<bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax>"
        f"<ymax>{y + h}</ymax></bndbox></object>"
        for label, (x, y, w, h) in objects
    )
    size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{name}</filename>{size}{parts}</annotation>"


def write_as(kind, folder, names_in=None):
    for image in range(2):
        own = [(label, box) for where, label, box in BOXES if where == image]
        picture(folder / ("images" if kind == "yolo" else "") / f"{image}.{'PNG' if image else 'png'}")
        if kind == "voc":
            write(folder / f"{image}.xml", voc([(NAMES[label], box) for label, box in own], "stale.png"))
        elif kind == "yolo":
            lines = [
                f"{label} {(x + w / 2) / 100} {(y + h / 2) / 80} {w / 100} {h / 80}" for label, (x, y, w, h) in own
            ]
            write(folder / f"labels/{image}.txt", "\ufeff" + "\r\n\r\n".join(lines))
    write(folder / "README.txt", "2 pictures")
    if kind == "coco":
        write(folder / "_annotations.coco.json", coco(BOXES, NAMES))
    if kind == "yolo":
        write((names_in or folder) / "data.yaml", f"train: ../train/images\nnames: [{', '.join(NAMES)}]")


def assert_same_boxes(table):
    np.testing.assert_allclose(table.boxes[XYWH], [box for _, _, box in BOXES], atol=1e-9)
    assert table.class_names().tolist() == ["chat", "éléphant", "éléphant"]
    assert [table.image_path(row).stem for row in range(2)] == ["0", "1"]


@pytest.mark.parametrize("kind", ["coco", "voc", "yolo"])
def test_formats_give_one_table_that_can_be_stored(tmp_path, kind):
    write_as(kind, tmp_path / "data")
    save_table(read_labels(tmp_path / "data"), tmp_path / "table.json")
    assert_same_boxes(load_table(tmp_path / "table.json"))


@pytest.mark.parametrize("kind", ["coco", "voc", "yolo"])
@pytest.mark.parametrize("zipped", [False, True])
def test_a_whole_export_keeps_its_splits_and_namesakes_apart(tmp_path, whymiss, kind, zipped):
    source = tmp_path / "export"
    for split in ("train", "valid", "test"):
        write_as(kind, source / split, names_in=source)
    source = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "export") if zipped else source
    valid = read_labels(source, split="valid")
    assert_same_boxes(valid)
    assert all("valid/" in path for path in valid.images.path)
    stats = whymiss("stats", source)
    assert (stats["images"], stats["boxes"], stats["problems"]["images_shared_between_splits"]) == (6, 9, 2)


def test_yolo_by_its_yaml_or_its_labels_folder(tmp_path):
    write_as("yolo", tmp_path / "train", names_in=tmp_path)
    assert_same_boxes(read_labels(tmp_path / "data.yaml"))
    assert_same_boxes(read_labels(tmp_path / "train/labels"))


def test_yolo_names_stay_text_and_polygons_are_enclosed(tmp_path):
    write(tmp_path / "data.yaml", "names:\n  0: no\n  1: 010\n")
    write(tmp_path / "labels/a.txt", "1 0.1 0.2 0.5 0.1 0.3 0.9\n0 .5 .5 .2 .2")
    write(tmp_path / "labels/empty.txt", "")
    for name in ("a", "empty", "background"):
        picture(tmp_path / f"images/{name}.jpg")
    table = read_labels(tmp_path)
    assert table.class_names().tolist() == ["010", "no"]
    np.testing.assert_allclose(table.boxes[XYWH].iloc[0], [10, 8, 40, 64])
    assert (len(table.images), table.notes) == (3, {"polygons": ["labels/a.txt, line 1"]})


def test_bare_coco_with_odd_ids(tmp_path):
    content = {
        "images": [{"id": 2**40, "file_name": "..\\..\\upload\\5\\a.png"}, {"id": 0, "file_name": "b.png"}],
        "annotations": [
            {"image_id": str(2**40), "bbox": ["1", 2, 3, 4], "category_id": 0},
            {"image_id": "0", "segmentation": [[1, 1, 9, 2, 4, 7]], "category_id": "7"},
        ],
    }
    path = write(tmp_path / "labels.json", content)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    with pytest.raises(InputError, match="no image sizes"):
        fit_anchors(read_labels(path), 1)
    picture(tmp_path / "images/a.png", (30, 40))
    picture(tmp_path / "images/b.png", (16, 12))
    table = read_labels(path)
    assert table.classes == ["0", "7"]
    assert table.boxes.annotation_id.tolist() == [1, 2]
    np.testing.assert_allclose(table.fractions()[:, 2:], [[0.1, 0.1], [0.5, 0.5]])


def test_rotated_boxes_are_enclosed(tmp_path):
    content = coco([(0, 0, (10, 20, 30, 10))])
    content["annotations"][0]["attributes"] = {"occluded": False, "rotation": 90.0}
    extra = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    xml = voc([("cat", (10, 20, 30, 10))], extra=extra)
    for path in (write(tmp_path / "a.json", content), write(tmp_path / "a.xml", xml)):
        table = read_labels(path)
        np.testing.assert_allclose(table.boxes[XYWH], [[20, 10, 10, 30]])
        assert len(table.notes["rotated_boxes"]) == 1


def test_text_format(tmp_path, whymiss):
    text = "id: 1, height: 200, width: 400, bbox:[10, 20, 40, 50],\r\n\r\nid: 0, height: 10, width: 10, bbox:[5,5,8,2]"
    path = write(tmp_path / "boxes.txt", text)
    np.testing.assert_allclose(read_labels(path).fractions()[:, 2:], [[0.1, 0.25], [0.8, 0.2]])
    stats = whymiss("stats", path)
    assert (stats["images"], stats["classes"]) == (None, {"bicycle": 1, "person": 1})


@pytest.mark.parametrize(
    ("recorded", "box"), [((80, 100), (50, 0, 30, 20)), ((100, 80), (0, 0, 20, 30)), (None, (50, 0, 30, 20))]
)
def test_boxes_land_on_the_object_of_a_rotated_photograph(tmp_path, recorded, box):
    stored, exif = Image.new("RGB", (100, 80)), Image.Exif()
    stored.paste("white", (0, 0, 20, 30))
    exif[0x0112] = 6
    stored.save(tmp_path / "0.jpg", exif=exif, quality=100)
    content = coco([(0, 0, box)], size=recorded or (None, None))
    content["images"][0]["file_name"] = "0.jpg"
    table = read_labels(write(tmp_path / "labels.json", content))
    check_pictures(table)
    x, y, width, height = box
    pixels = np.asarray(load_image(table.image_path(0), table.images.upright[0]))
    assert pixels[y : y + height, x : x + width].mean() > 245
    assert pixels.shape[:2] == (table.images.height[0], table.images.width[0])


@pytest.mark.parametrize(
    ("names", "files", "expected"),
    [
        (["a/1.jpg", "b/1.jpg"], ["a/1.jpg", "b/1.jpg"], ["a/1.jpg", "b/1.jpg"]),
        (["a/1.jpg", "b/1.jpg"], ["a/1.jpg"], ["a/1.jpg", None]),
        (["b/1.jpg"], ["a/1.jpg", "b/2.jpg"], [None]),
        (["1.jpg"], ["a/1.jpg", "b/1.jpg"], [None]),
        (["x/1.jpg", "y/1.jpg"], ["1.jpg"], [None, None]),
        (["C:\\data\\b\\1.JPG"], ["a/1.jpg", "b/1.jpg"], ["b/1.jpg"]),
        (["../../outside.jpg"], ["1.jpg"], [None]),
        (["A.jpg", "a.jpg"], ["A.jpg", "a.jpg"], ["A.jpg", "a.jpg"]),
        (["é.jpg"], [unicodedata.normalize("NFD", "é.jpg")], [unicodedata.normalize("NFD", "é.jpg")]),
        (["JPEGImages/1.*"], ["JPEGImages/1.jpg", "SegmentationClass/1.png"], ["JPEGImages/1.jpg"]),
    ],
)
def test_finding_pictures(names, files, expected):
    assert find_files(names, files) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"images": [', "a.json: not valid JSON"),
        ("a.json", "", "empty"),
        ("a.json", [{"image_id": 1, "score": 0.5}], "results file"),
        ("a.json", {"shapes": []}, "not in the COCO format"),
        ("a.json", coco([(0, 0, (float("nan"), 0, 1, 1))]), "NaN"),
        ("a.json", coco([(3, 0, (0, 0, 1, 1))], images=1), "image 3, which is not listed"),
        ("labels/0042.txt", "0 .5 .5 .1 .1\n\n0 .5 .5 .1", r"0042.txt, line 3: expected 5 numbers .*, found 4"),
        ("labels/a.txt", "0 .5 .5 .1 .1 .9", "detections, not labels"),
        ("labels/a.txt", "0 50 50 10 10", "fractions of the image"),
        ("labels/a.xml", voc([("cat", (0, 0, 1, 1))]).replace("<xmin>0", "<xmin>0,5"), "object 1.*'0,5'"),
        ("a.txt", "id: 80, height: 1, width: 1, bbox:[0, 0, 1, 1],", "line 1: expected a class"),
    ],
)
def test_bad_labels_name_their_cause(tmp_path, name, content, message):
    write(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / name.split("/")[0])


def test_voc_trains_on_trainval_without_copies_of_test_pictures(tmp_path):
    for index, colour in enumerate(["red", "green", "blue", "blue"]):
        write(tmp_path / f"Annotations/{index}.xml", voc([("cat", (1, 1, 5, 5))]))
        picture(tmp_path / f"JPEGImages/{index}.png", colour=colour)
    for split, members in {"train": "0\n2", "val": "1", "trainval": "0\n1\n2", "test": "3", "cat_test": "3 1"}.items():
        write(tmp_path / f"ImageSets/Main/{split}.txt", members)
    table = read_labels(tmp_path)
    digest_pictures(table)
    assert choose_splits(table, "auto", "auto", 0.2, 0)[:2] == ([0, 1], [3])
    assert choose_splits(table, "train", "val", 0.2, 0)[:2] == ([0, 2], [1])
    table.splits = {}
    for seed in range(10):
        train, held, _ = choose_splits(table, "auto", "auto", 0.3, seed)
        assert sorted(train + held) == [0, 1, 2, 3]
        assert held in ([0], [1], [2, 3])


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *[(name, (100, 273)) for name in ("cvat.json", "voc2coco.json", "voc", "yolo")],
        *{"roboflow.json": (29, 376), "labelstudio.json": (58, 394), "mediapipe.json": (62, 75)}.items(),
        *{"via.json": (51, 51), "results_gt.json": (100, 839)}.items(),
    ],
)
def test_real_exports(whymiss, name, counts):
    stats = whymiss("stats", real_data(f"exports/{name}"))
    assert (stats["images"], stats["boxes"]) == counts
    if counts == (100, 273):
        assert stats["classes"] == whymiss("stats", real_data("exports/cvat.json"))["classes"]
        ours, theirs = (fit_anchors(read_labels(real_data(f"exports/{each}")), 6) for each in (name, "cvat.json"))
        np.testing.assert_allclose(ours.anchors, theirs.anchors, atol=1e-4)
