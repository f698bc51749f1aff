"""What can be checked of the pipeline without running it."""

import shutil

import pytest

from stages.check import Params
from tests.helpers import ROOT
from tools.stage_deps import imports, with_source_deps
from whymiss import InputError
from whymiss.files import files_under, read_text, read_yaml
from whymiss.presets import apply_preset, list_presets
from whymiss.settings import Settings, validated

MAY_IMPORT = {
    "datasets": set(),
    "classifier": {"datasets"},
    "boxes": {"datasets"},
    "crowd": {"datasets"},
    "detectors": {"datasets", "boxes"},
    "misses": {"datasets", "boxes", "detectors"},
    "report": set(),
}


def test_source_deps_are_exactly_the_imports():
    assert with_source_deps(read_text(ROOT / "dvc.yaml")) == read_text(ROOT / "dvc.yaml"), "run `make deps`"


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_flow_one_way(package):
    files = [f"src/whymiss/{package}/{name}" for name in files_under(ROOT / "src/whymiss" / package)]
    used = {
        path.split("/")[2] for file in files if file.endswith(".py") for path in imports(file) if path.count("/") > 2
    }
    assert used - {package} == MAY_IMPORT[package]


def test_the_shared_modules_import_no_study_and_the_library_no_stage():
    front_doors = ("__init__.py", "__main__.py", "api.py")
    for name in (name for name in files_under(ROOT / "src/whymiss") if name.endswith(".py")):
        used = imports(f"src/whymiss/{name}")
        assert not [path for path in used if path.startswith("stages/")], name
        if "/" not in name and name not in front_doors:
            assert not [path for path in used if path.count("/") > 2 or path.endswith("/api.py")], name


@pytest.mark.parametrize("preset", list_presets(ROOT))
def test_presets_are_valid_keep_comments_and_can_be_undone(tmp_path, preset):
    shutil.copytree(ROOT / "presets", tmp_path / "presets")
    shutil.copy(ROOT / "params.yaml", tmp_path)
    assert bool(apply_preset(tmp_path, preset)) == (preset != "sample")
    validated(Params, read_yaml(tmp_path / "params.yaml"))
    assert "# coco or paper" in read_text(tmp_path / "params.yaml")
    assert apply_preset(tmp_path, preset) == []
    apply_preset(tmp_path, "sample")
    assert read_yaml(tmp_path / "params.yaml") == read_yaml(ROOT / "params.yaml")


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("mrf", {"iteratons": 3}, "mrf: unknown key `iteratons`; did you mean `iterations`"),
        ("coco", {"source": "my_photos"}, "would commit my_photos to git"),
        ("anchors", {"k": 0}, r"anchors\.k: .*, found 0"),
        ("misses", {"score_threshold": 30}, r"misses\.score_threshold: .*, found 30"),
        ("train", {"pretrained": "resnet18.a1_in1k"}, "needs `stem: imagenet`"),
    ],
)
def test_bad_params_are_named(section, change, message):
    params = read_yaml(ROOT / "params.yaml")
    params[section] |= change
    with pytest.raises(InputError, match=message):
        validated(Params, params)


def test_the_manual_explains_every_param():
    manual = read_text(ROOT / "docs/params.md")
    models = [
        model for model in Settings.__subclasses__() if model.__name__ not in ("Descriptor", "RemoteFile", "Params")
    ]
    assert [key for model in models for key in model.model_fields if f"`{key}`" not in manual] == []
