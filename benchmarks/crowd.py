"""Crowd features against the published loop over patches, and counting. Random weights cost the same."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import call, command, side_by_side


def _settings(preset):
    from whymiss.crowd.params import FeatureParams, RegressorParams
    from whymiss.files import read_yaml

    values = read_yaml(Path(__file__).parent.parent / f"presets/{preset}.yaml")
    return FeatureParams(**values["features"] | {"pretrained": False}), RegressorParams(**values.get("regressor", {}))


def plain_patches(file):
    import torch
    from PIL import Image
    from torchvision.models import resnet152
    from torchvision.transforms.functional import to_tensor

    network, image = resnet152().eval(), Image.open(file)

    @torch.no_grad()
    def work():
        corners = [(x, y) for y in range(0, image.height - 50, 50) for x in range(0, image.width - 50, 50)]
        patches = [to_tensor(image.crop((x, y, x + 100, y + 100)).resize((224, 224))) for x, y in corners]
        for batch in torch.stack(patches).split(16):
            network(batch)

    return work


def features(preset, file):
    """The result is the operations that it takes."""
    from PIL import Image

    from benchmarks.arithmetic import operations
    from whymiss.crowd.backbone import Backbone
    from whymiss.process import reuse_freed_memory

    reuse_freed_memory()
    backbone, image = Backbone(_settings(preset)[0], "cpu"), Image.open(file)
    count = operations(backbone.features, image)
    return lambda: (backbone.features(image), count)[1]


def counting(file, model):
    from whymiss import count_crowd

    count_crowd(file, model)
    return lambda: count_crowd(file, model).count


def write_model(path: Path) -> None:
    from types import SimpleNamespace

    import numpy as np

    from whymiss.crowd.backbone import Backbone
    from whymiss.crowd.head import Head
    from whymiss.crowd.model import save_model

    params, regressor = _settings("fast")
    data = SimpleNamespace(backbone=Backbone(params, "cpu").state, params=params, cells=[np.ones(1)], data="nothing")
    save_model(data, [Head(2048, regressor, dense=True) for _ in range(regressor.members)], regressor, path)


def main(folder: Path) -> None:
    from benchmarks.arithmetic import share
    from benchmarks.generated import write_photographs

    (file,) = write_photographs(folder / "usual", 1, (850, 600))  # the mean size in ShanghaiTech A
    ours = {preset: call(features, preset, file) for preset in ("paper", "fast", "crowd-quick")}
    runs = side_by_side("Features of one picture", ours, {"a plain loop": call(plain_patches, file)}, rounds=1)
    for preset in ours:
        print(f"  {preset} reaches {share(runs[preset].result, runs[preset].inside, _settings(preset)[0].precision)}")
    write_model(model := folder / "model.safetensors")
    for each in (file, *write_photographs(folder / "large", 1, (6000, 4000))):
        ours = {"whymiss count": command("count", each, "--model", model), "count_crowd": call(counting, each, model)}
        side_by_side(f"Counting a {each.parent.name} picture, by `fast`", ours, {}, rounds=1)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
