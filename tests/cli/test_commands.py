import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers import ROOT, coco, picture, trace, write, write_traces
from whymiss import InputError, __version__
from whymiss.files import files_under
from whymiss.output import read_csv, safe_name, write_csv
from whymiss.scaffold import create_study

NAMES = ["<b>x</b>", "=1+1", "$x_$", "a/../b", "[red]", "'=quoted", "NA"]


def run(*arguments, cwd=None, **env):
    command = [sys.executable, "-X", "importtime", "-m", "whymiss", *map(str, arguments)]
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT / "src")} | env,
        capture_output=True,
        encoding="utf-8",
    )
    lines = done.stderr.splitlines()
    done.imported = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time:")}
    done.stderr = "\n".join(line for line in lines if not line.startswith("import time:"))
    return done


def test_help_and_version_import_nothing_heavy():
    done = run("misses", "--help")
    assert "Examples:" in done.stdout
    assert "typer" in done.imported
    assert not done.imported & {"numpy", "pandas", "torch"}
    assert run("--version").stdout == f"whymiss {__version__}\n"


@pytest.mark.parametrize("command", ["stats", "anchors", "misses"])
def test_odd_names_stay_text_and_torch_stays_out(tmp_path, command):
    names = [*NAMES, "猫"]
    content = coco([(0, label, (label, 0, 9 + label, 30)) for label in range(len(names))], names)
    content["images"][0]["id"] = "../../x"
    for annotation in content["annotations"]:
        annotation["image_id"] = "../../x"
    labels = write(tmp_path / "in/labels.json", content)
    picture(tmp_path / "in/0.png")
    extra = ["--traces", write_traces(tmp_path / "in", [trace([], [], classes=len(names))], names)] * (
        command == "misses"
    )
    done = run(command, labels, *extra, "--out", tmp_path / "out", PYTHONIOENCODING="cp1252")
    assert done.returncode == 0, done.stderr
    assert "pandas" in done.imported
    assert "torch" not in done.imported
    assert done.stderr.splitlines()[-1].startswith(f"Wrote {tmp_path / 'out/report.html'}")
    assert command != "stats" or all(name in done.stdout for name in names)
    assert {name.split("/")[0] for name in files_under(tmp_path)} == {"in", "out"}
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<b>x" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page


def test_an_error_is_one_line_and_exit_code_two(tmp_path):
    done = run("stats", write(tmp_path / "cut.json", '{"images": ['))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"error: {tmp_path / 'cut.json'}: not valid JSON: Input data was truncated"


def test_csv_files_hold_no_formulas_and_read_back_whole(tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"name": [*NAMES, "-2", "@x"], "value": -1}))
    assert not any(line.startswith(("=", "-", "@")) for line in (tmp_path / "a.csv").read_text().splitlines())
    write_csv(tmp_path / "b.csv", pd.DataFrame({"name": ["a\r=1", None], "value": [0.1, float("nan")]}))
    assert (tmp_path / "b.csv").read_bytes() == b'name,value\n"a\n=1",0.1\n,\n'
    assert read_csv(tmp_path / "a.csv", ["name"]).to_numpy().tolist() == [[name, -1] for name in [*NAMES, "-2", "@x"]]
    assert len({safe_name(name) for name in ("a/b", "a_b", "a b", "..")} - {".."}) == 4


def test_init_commits_a_study_but_no_data_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    write(tmp_path / "study/private.jpg", "data")
    create_study(tmp_path / "study")
    tracked = subprocess.check_output(
        ["git", "ls-tree", "-r", "--name-only", "HEAD"], cwd=tmp_path / "study", text=True
    ).split()
    assert {"dvc.yaml", "params.yaml", "stages/report.py", "src/whymiss/files.py", ".dvc/.gitignore"} <= set(tracked)
    assert "private.jpg" not in tracked
    assert "analytics = false" in (tmp_path / "study/.dvc/config").read_text()
    assert "finetune" in run("preset", cwd=tmp_path / "study").stdout
    assert "anchors.input_size: 256 -> 320" in run("preset", "finetune", cwd=tmp_path / "study").stdout

    mine = write(tmp_path / "other/params.yaml", "mine")
    with pytest.raises(InputError, match=r"already holds params\.yaml"):
        create_study(mine.parent)
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")
