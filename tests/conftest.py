import json
import os
import tempfile

import pytest
from typer.testing import CliRunner

os.environ |= {"DVC_NO_ANALYTICS": "1", "YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": tempfile.gettempdir()}


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["WHYMISS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path_factory):
    """Each test starts with one. Call this for another."""

    def renew():
        monkeypatch.setenv("WHYMISS_CACHE", str(tmp_path_factory.mktemp("cache")))

    renew()
    return renew


@pytest.fixture
def whymiss():
    """Run a command in this process, and return its JSON."""
    from whymiss.cli.app import app

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == code, result.output
        run.said = result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A little of the detectors' sample."""
    from whymiss.datasets.sample.scenes import write_sample

    folder = tmp_path_factory.mktemp("scenes")
    write_sample(folder, train=8, val=4)
    return folder
