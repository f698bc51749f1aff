"""The long stages as real processes: killed at random moments, and shared under torchrun."""

import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
import yaml

from tests.helpers import ROOT, write
from whymiss.datasets.sample import classes, crowds, scenes
from whymiss.files import file_digest, files_under, read_json, read_yaml

pytestmark = pytest.mark.pipeline
OUTS = {
    "train_resnet18": "results/classifier",
    "prepare_detector retinanet": "results/detectors/retinanet",
    "run_detector_dump retinanet": "results/evidence/retinanet",
    "crowd_patch_features": "results/crowd_features",
}
CLASSIFIER, DETECTOR, DUMP, FEATURES = OUTS


class Study:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder.with_name("cache")
        # One thread each, since the number of threads can change how sums round.
        self.env = os.environ | {"PYTHONPATH": str(ROOT), "WHYMISS_CACHE": str(self.cache), "OMP_NUM_THREADS": "1"}

    def start(self, stage, *launcher):
        command = [sys.executable, *map(str, launcher), "-m", *f"stages.{stage}".split()]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stderr=subprocess.PIPE, text=True)

    def run(self, stage, code=0):
        return finished(self.start(stage), code)

    def use(self, processes):
        params = read_yaml(self.folder / "params.yaml")
        write(self.folder / "params.yaml", yaml.safe_dump(params | {"runtime": {"processes": processes}}))

    def made(self, stage):
        out = self.folder / OUTS[stage]
        return {name: file_digest(out / name) for name in files_under(out)}

    def saved(self, pattern="*"):
        """What the cache holds of the work: files with their times, and rows of evidence."""
        found = set()
        for path in self.cache.glob(f"entries/*/{pattern}"):
            with suppress(OSError, sqlite3.Error):
                if path.suffix == ".sqlite":
                    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
                        found.update(database.execute("SELECT key FROM images"))
                elif path.suffix in (".pt", ".safetensors") and not path.name.startswith("."):
                    found.add((path.name, path.stat().st_mtime_ns))
        return found

    def run_until_saved(self, stage, pattern="*"):
        process = self.start(stage)
        while not self.saved(pattern):
            assert process.poll() is None, process.communicate()[1]
            time.sleep(0.02)
        time.sleep(random.Random(stage).uniform(0, 0.3))
        return process


def finished(process, code=0):
    said = process.communicate(timeout=600)[1]
    assert process.returncode == code, said
    return said


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    data, study = tmp_path_factory.mktemp("data"), Study(tmp_path_factory.mktemp("unbroken") / "study")
    classes.write_sample(data / "tinyimagenet", per_class=40)
    scenes.write_sample(data / "coco", train=16, val=120)
    crowds.write_sample(data / "crowd", train=20, test=4)
    params = read_yaml(ROOT / "params.yaml")
    for section in ("tinyimagenet", "coco", "crowd"):
        params[section]["source"] = str(data / section)
    params["train"] |= {"width": 8, "batch_size": 32}
    params["detectors"]["retinanet"] |= {"score_floor": 0.01}
    params["detectors"]["retinanet"]["train"] |= {"epochs": 4}
    write(study.folder / "params.yaml", yaml.safe_dump(params))
    shutil.copytree(ROOT / "data/sources", study.folder / "data/sources")
    for stage in ("download_tinyimagenet", "split", "download_coco", "download_crowd", *OUTS):
        study.run(stage)
    return study


@pytest.fixture
def study(unbroken, tmp_path):
    return Study(shutil.copytree(unbroken.folder, tmp_path / "study"))


def assert_resumes(study, stage):
    saved = study.saved()
    said = study.run(stage)
    if stage == FEATURES:
        assert saved <= study.saved()
    else:
        assert (f" {len(saved)} reused" if stage == DUMP else "Resuming after epoch") in said


@pytest.mark.parametrize("stage", OUTS)
def test_a_killed_stage_resumes_to_the_same_bytes(unbroken, study, stage):
    process = study.run_until_saved(stage)
    process.kill()
    process.communicate()
    assert_resumes(study, stage)
    assert study.made(stage) == unbroken.made(stage) != {}


@pytest.mark.parametrize(("stage", "pattern"), [(DUMP, "shard-*"), (FEATURES, "*")])
def test_shards_equal_one_process_though_a_worker_is_killed(unbroken, study, stage, pattern):
    study.use(processes=2)
    process = study.run_until_saved(stage, pattern)
    for worker in psutil.Process(process.pid).children()[-1:]:
        worker.kill()
    process.communicate()
    assert_resumes(study, stage)
    assert study.made(stage) == unbroken.made(stage)


def test_two_nodes_train_as_two_processes_on_one_machine_do(unbroken, study):
    study.use(processes=2)
    study.run(CLASSIFIER)
    here = study.made(CLASSIFIER)
    assert here != unbroken.made(CLASSIFIER)

    shutil.rmtree(study.cache)
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"
    torchrun = "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1", *place
    nodes = [study.start(CLASSIFIER, *torchrun, f"--node-rank={rank}") for rank in (0, 1)]
    assert ["Epoch 1:" in finished(node) for node in nodes] == [True, False]
    assert study.made(CLASSIFIER) == here


def test_but_for_batch_norm_two_processes_learn_what_one_does(tmp_path):
    script = """
import numpy as np, torch
from tests.classifier.test_training import TrainParams, class_set, train
from whymiss.team import ALONE, joined

torch.nn.BatchNorm2d.forward = lambda self, inputs: inputs * self.weight[:, None, None]
data, is_val = class_set([0, 1, 2] * 11), np.arange(33) < 6
params = TrainParams(stem="stride4", width=4, epochs=3, batch_size=9, shift=0, cutout=0, learning_rate=0.1)
with joined("cpu") as team:
    alone, shared = (train.train_classifier(data, is_val, params, "cpu", each) for each in (ALONE, team))
    assert team.size == 2 and alone[1][-1]["train_loss"] < alone[1][0]["train_loss"]
    torch.testing.assert_close(shared[0].network.state_dict(), alone[0].network.state_dict())
    torch.testing.assert_close(shared[1:], alone[1:], atol=1e-4, rtol=0)
"""
    launch = f"from whymiss.team import launch; launch(2, {write(tmp_path / 'both.py', script).stem!r}, [])"
    subprocess.run([sys.executable, "-c", launch], cwd=tmp_path, env=Study(tmp_path / "study").env, check=True)


def test_two_processes_train_a_detector(unbroken, study):
    study.use(processes=2)
    study.run(DETECTOR)
    shared, alone = (read_json(each.folder / OUTS[DETECTOR] / "training_log.json") for each in (study, unbroken))
    assert shared != alone
    assert [row["loss"] for row in shared] == pytest.approx([row["loss"] for row in alone], rel=0.05)
    assert shared[-1]["loss"] < shared[0]["loss"]
