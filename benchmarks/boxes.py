"""Reading labels and fitting anchors, at the sizes of COCO's val2017 and train2017."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import call, command, side_by_side


def reading(path):
    from whymiss import read_labels

    return lambda: len(read_labels(path).boxes)


def loading(module, path):
    kind = import_module(module).COCO
    return lambda: len(kind(path).getAnnIds())


def fitting(path, with_coverage):
    import scipy.optimize  # noqa: F401

    from whymiss import fit_anchors, read_labels
    from whymiss.boxes.anchors import fit_shapes

    labels = read_labels(path)
    shapes = labels.fractions()[:, 2:]
    return lambda: (fit_anchors(labels, 9).anchors if with_coverage else fit_shapes(shapes, 9)).tolist()


def k_means(path):
    import msgspec
    import numpy as np
    from sklearn.cluster import KMeans

    labels = msgspec.defstruct("Labels", [("annotations", list[msgspec.defstruct("Box", ["bbox"])])])
    boxes = msgspec.json.decode(Path(path).read_bytes(), type=labels).annotations
    shapes = np.array([box.bbox[2:] for box in boxes]) / (640, 480)
    return lambda: KMeans(9, n_init=10, random_state=0).fit(shapes).cluster_centers_.tolist()


def main(path: Path, images: int, boxes: int, rounds: int) -> None:
    import numpy as np

    from benchmarks.generated import write_labels
    from whymiss.boxes.maths import mean_iou

    shapes = np.array([entry["bbox"][2:] for entry in write_labels(path, images, boxes, points=27)]) / (640, 480)
    runs = side_by_side(
        f"Reading {boxes:,} boxes, {path.stat().st_size / 1e6:.0f} MB",
        {"whymiss stats": command("stats", path), "read_labels": call(reading, path)},
        {module: call(loading, module, path) for module in ("pycocotools.coco", "hotcoco")},
        rounds,
    )
    assert {runs.pop("whymiss stats").result["boxes"], *(run.result for run in runs.values())} == {boxes}
    ours = {"whymiss anchors": command("anchors", path, "-k", 9), "fit_anchors": call(fitting, path, True)}
    ours["the fit alone"] = call(fitting, path, False)
    runs = side_by_side("Nine anchors", ours, {"KMeans": call(k_means, path)}, rounds)
    print(
        "  mean IoU:",
        *(f"{mean_iou(np.array(runs[name].result), shapes):.4f} by {name};" for name in ("fit_anchors", "KMeans")),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder) / "labels.json", 5_000, 36_000, rounds=3)
        main(Path(folder) / "labels.json", 118_000, 860_000, rounds=1)
