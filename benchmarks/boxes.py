"""`stats` against loading alone, and anchors against scikit-learn, at the sizes of COCO's val2017 and train2017."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.cluster import KMeans

from benchmarks.generated import write_labels
from benchmarks.timing import side_by_side, timed
from whymiss import fit_anchors, read_labels
from whymiss.boxes.anchors import fit_shapes
from whymiss.boxes.maths import mean_iou

for images, boxes in ((5_000, 36_000), (118_000, 860_000)):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "labels.json"
        write_labels(path, images, boxes, points=27)
        print(f"{images:,} images, {boxes:,} boxes, {path.stat().st_size / 1e6:.0f} MB")
        runs = side_by_side(
            {
                "whymiss stats": ["-m", "whymiss", "stats", path, "--json"],
                "pycocotools, loading": [
                    "-c",
                    f"import os, pycocotools.coco as c; k = c.COCO({str(path)!r}); os._exit(0)",
                ],
                "hotcoco, loading": ["-c", f"import os, hotcoco as c; k = c.COCO({str(path)!r}); os._exit(0)"],
            }
        )
        ours, theirs, _ = runs.values()
        time, memory = ours.seconds / theirs.seconds, ours.megabytes / theirs.megabytes
        print(f"  {time:.2f} of pycocotools' time, and {memory:.2f} of its memory")
        table = read_labels(path)
        shapes = table.fractions()[:, 2:]
        for name, (seconds, anchors) in {
            "whymiss, nine anchors": timed(fit_shapes, shapes, 9),
            "the same, with the held-out fit and coverage": timed(lambda labels: fit_anchors(labels, 9).anchors, table),
            "KMeans(n_init=10)": timed(
                lambda data: KMeans(9, n_init=10, random_state=0).fit(data).cluster_centers_, shapes
            ),
        }.items():
            print(f"  {name}: {seconds:.2f} s, mean IoU {mean_iou(anchors, shapes):.4f}")
