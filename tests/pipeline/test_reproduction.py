"""The last commit, as its users meet it: in a clean clone, and installed from a wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.helpers import ROOT, coco, write
from whymiss.files import read_json, read_text, read_yaml

pytestmark = pytest.mark.pipeline
DETECTORS = ("faster_rcnn", "retinanet")
FIVE = ("proposal", "regressor", "interclass", "background", "calibration")
# Another processor rounds differently, and small models trained briefly magnify that.
TOLERANCES = {
    "classifier": {"train_accuracy": 0.05, "val_accuracy": 0.05},
    "anchors": {"k": 0, "mean_iou": 0.005, "held_out_mean_iou": 0.01},
    "stats": {"images": 0, "boxes": 0, "classes": 0},
    "crowd": {"mae": 4, "mae_before_mrf": 4, "mae_of_mean_guess": 0.01},
    "misses": {"objects": 0, "ap50": 0.12, "misses": 50},
}
RECORD_IMPORTS = """
import atexit, json, os, sys
@atexit.register
def record():
    if sys.orig_argv[1:2] == ["-m"] and sys.orig_argv[2].startswith("stages."):
        files = [vars(module).get("__file__") or "" for name, module in list(sys.modules.items())
                 if name.partition(".")[0] in ("whymiss", "stages", "__main__")]
        with open(os.path.join(os.path.dirname(__file__), "@".join(sys.orig_argv[2:])[7:] + ".json"), "w") as file:
            json.dump(files, file)
"""


class Study:
    def __init__(self, folder, scratch, programs=Path(sys.executable).parent):
        self.folder, self.records = folder, scratch / "records"
        write(self.records / "sitecustomize.py", RECORD_IMPORTS)
        self.env = os.environ | {"PYTHONPATH": str(self.records), "WHYMISS_CACHE": str(scratch / "cache")}
        self.env["PATH"] = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env |= {
            f"GIT_{who}_{what}": "test@localhost" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }

    def run(self, script, code=0):
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert bool(done.returncode) == bool(code), f"{script}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        return done.stderr if code else done.stdout

    def ran(self, script):
        """The stages whose scripts really ran, each with the project's files that it imported."""
        for record in self.records.glob("*.json"):
            record.unlink()
        self.run(script)
        return {record.stem: read_json(record) for record in self.records.glob("*.json") if record.stem != "check"}

    def metrics(self):
        return {path.stem: read_json(path) for path in (self.folder / "metrics").glob("*.json")}

    def set(self, key, value):
        params, (section, name) = read_yaml(self.folder / "params.yaml"), key.split(".")
        params[section][name] = value
        write(self.folder / "params.yaml", yaml.safe_dump(params, sort_keys=False))


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "--quiet", ROOT, scratch / "whymiss"], check=True)
    study = Study(scratch / "whymiss", scratch)
    study.committed, study.committed_lock = study.metrics(), read_yaml(study.folder / "dvc.lock")["stages"]
    study.first_run = study.ran("dvc repro --force --no-run-cache")
    study.fresh = study.metrics()
    study.run("git add -A && git commit --allow-empty -qm 'Reproduced here'")
    return study


@pytest.fixture
def clone(reproduced):
    yield reproduced
    reproduced.run("git reset -q --hard && git clean -qfd && dvc checkout --force")


def test_every_stage_runs_imports_only_its_deps_and_then_rests(reproduced):
    lock = read_yaml(reproduced.folder / "dvc.lock")["stages"]
    assert set(reproduced.first_run) == set(lock)
    assert len(lock) == 17
    for name, files in reproduced.first_run.items():
        imported = {Path(file).relative_to(reproduced.folder).as_posix() for file in files}
        assert len(imported) > 5
        assert imported - {dep["path"] for dep in lock[name]["deps"]} == set(), name
    assert reproduced.ran("dvc repro") == {}


def test_the_committed_lock_is_of_the_committed_source_and_params(reproduced):
    def inputs(lock):
        return {
            name: (stage.get("params"), [dep for dep in stage["deps"] if dep["path"].startswith(("src", "stages"))])
            for name, stage in lock.items()
        }

    assert inputs(reproduced.committed_lock) == inputs(read_yaml(reproduced.folder / "dvc.lock")["stages"])


@pytest.mark.parametrize("name", TOLERANCES)
def test_metrics_are_the_committed_ones(reproduced, name):
    fresh, committed = reproduced.fresh[name], reproduced.committed[name]
    for new, old in (
        [(fresh[each], committed[each]) for each in DETECTORS] if name == "misses" else [(fresh, committed)]
    ):
        assert new["data"] == "sample"
        for key, tolerance in TOLERANCES[name].items():
            assert new[key] == pytest.approx(old[key], abs=tolerance), key


def test_the_sample_is_worth_looking_at(reproduced):
    classifier, misses, crowd = (reproduced.fresh[name] for name in ("classifier", "misses", "crowd"))
    assert classifier["val_accuracy"] >= 0.8
    assert classifier["mistakes"] >= 10
    assert all(misses[name]["ap50"] >= 0.5 for name in DETECTORS)
    assert sum(any(misses[name][mechanism] for name in DETECTORS) for mechanism in FIVE) >= 4
    assert crowd["mae"] < crowd["mae_of_mean_guess"] / 2


@pytest.mark.parametrize(
    ("key", "value", "stage"),
    [
        ("anchors.k", 7, "kmeans_anchors"),
        ("misses.score_threshold", 0.5, "attribute_fn"),
        ("misses.iou_threshold", 0.6, "attribute_fn"),
        ("gradcam.count", 3, "gradcam"),
        ("mrf.iterations", 3, "mrf_bp"),
    ],
)
def test_a_param_reruns_exactly_its_stage_and_the_report(clone, key, value, stage):
    clone.set(key, value)
    assert set(clone.ran("dvc repro")) == {stage, "report"}


def test_a_source_file_reruns_what_imports_it_and_what_its_results_reach(clone):
    assert set(clone.ran("echo '# A remark' >> src/whymiss/boxes/stats_charts.py && dvc repro")) == {
        "coco_stats",
        "kmeans_anchors",
    }
    assert set(clone.ran("echo 'RARE = 10**6' >> src/whymiss/boxes/stats.py && dvc repro")) == {"coco_stats", "report"}


def test_a_bad_param_of_a_later_study_stops_the_first_stage(clone):
    clone.set("split.seed", 1)
    clone.set("mrf.iterations", -1)
    said = clone.run("dvc repro", code=1)
    assert "mrf.iterations" in said
    assert "Traceback" not in said
    assert not (clone.folder / "results/split").exists()


def test_experiments_metrics_and_plots(clone):
    assert set(clone.ran("dvc exp run -S anchors.k=6 -n six")) == {"kmeans_anchors", "report"}
    assert json.loads(clone.run("dvc metrics diff --json"))["metrics/anchors.json"]["k"] == {
        "old": 5,
        "new": 6,
        "diff": 1,
    }
    for command in ("show", "diff"):
        plots = json.loads(clone.run(f"dvc plots {command} --json"))
        assert not plots.get("errors")
        charts = [each[0]["content"] for each in plots["data"].values() if each[0]["type"] == "vega"]
        titles = set(re.findall(r'"title": "([^"]*)"', json.dumps(charts)))
        assert len(charts) == 4
        assert titles >= {"epoch", "accuracy", "anchors (k)", "mean IoU", "score threshold", "true count"}
    clone.run("git checkout -q . && git clean -qfd && dvc checkout --force")
    clone.run("dvc exp run --queue -S anchors.k=4 -n four && dvc exp run --queue -S anchors.k=2 -n two")
    clone.run("dvc exp run --run-all --jobs 2")
    # An experiment runs its own copy of the source, not the installed one.
    imported = clone.ran("dvc exp run --temp -S anchors.k=3 -n three")
    assert set(imported) == {"kmeans_anchors", "report"}
    assert all(".dvc/tmp" in file for file in imported["kmeans_anchors"])
    shown = clone.run("dvc exp show --csv --drop '.*' --keep 'Experiment|^k$'").split()
    assert set(shown) >= {"six,6", "four,4", "three,3", "two,2"}


def test_a_colleague_pulls_the_results_and_has_nothing_to_run(clone, tmp_path):
    remote = f"dvc remote add --local --default shared '{tmp_path}/remote'"
    clone.run(f"{remote} && dvc push && git clone -q . '{tmp_path}/copy'")
    colleague = Study(tmp_path / "copy", tmp_path)
    assert colleague.ran(f"{remote} && dvc pull && dvc repro") == {}
    assert read_text(colleague.folder / "results/report.html") == read_text(clone.folder / "results/report.html")


def test_own_labels_without_pictures_and_a_study_turned_off(clone, tmp_path):
    boxes = [(image, 0, (0, 0, 10 + image, 50 - image)) for image in range(30)]
    clone.set("coco.source", str(write(tmp_path / "mine.json", coco(boxes))))
    clone.set("crowd.source", "data/sources/none.yaml")
    write(clone.folder / "data/dropped/photo.jpg", "private")
    assert "train_resnet18" not in clone.ran("dvc repro")
    metrics = clone.metrics()
    assert (metrics["stats"]["data"], metrics["stats"]["boxes"]) == ("mine.json", 30)
    assert "no pictures" in metrics["misses"]["skipped"]
    assert metrics["crowd"]["skipped"] in read_text(clone.folder / "results/report.html")
    assert "data/" not in clone.run("git status --porcelain --untracked-files=all")
    write(tmp_path / "mine.json", coco(boxes[:20]))
    assert set(clone.ran("dvc repro coco_stats")) == {"download_coco", "coco_stats"}
    assert clone.metrics()["stats"]["boxes"] == 20


@pytest.fixture(scope="module")
def installed(reproduced, tmp_path_factory):
    """A new environment with the wheel. It borrows the third-party packages, which take gigabytes."""
    scratch = tmp_path_factory.mktemp("wheel")
    reproduced.run(f"python -m build --outdir '{scratch}' && python -m venv --without-pip '{scratch}/env'")
    (packages,) = scratch.glob("env/lib/*/site-packages")
    reproduced.run(f"pip --python '{scratch}/env/bin/python' install --no-deps '{scratch}'/*.whl")
    write(packages / "borrowed.pth", sysconfig.get_path("purelib"))
    study = Study(scratch, scratch, scratch / "env/bin")
    assert study.run("python -c 'import whymiss; print(whymiss.__file__)'").startswith(str(packages))
    study.run("whymiss init study && cd study && dvc repro")
    study.folder /= "study"
    return study


def test_a_study_from_the_wheel_gives_identical_metrics(reproduced, installed):
    assert installed.metrics() == reproduced.fresh


@pytest.mark.parametrize("page", ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))])
def test_the_manuals_examples_run(installed, tmp_path, page):
    """`sh` and `python` blocks run in a finished sample study. `console` blocks need what only a user has."""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", read_text(ROOT / page), re.DOTALL | re.MULTILINE)
    if not blocks:
        pytest.skip("no examples")
    shutil.copy(installed.folder / "params.yaml", tmp_path)
    for language, code in blocks:
        installed.run(code if language == "sh" else f"python '{write(tmp_path / 'example.py', code)}'")
    shutil.copy(tmp_path / "params.yaml", installed.folder)
