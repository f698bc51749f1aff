from typing import Annotated, Literal

from typer import Option

from whymiss.cli.common import Device, Json, Out, Pictures, finish
lazy from whymiss.classifier.explain import explain_pictures, open_classifier
lazy from whymiss.images import images_in
lazy from whymiss.output import Output
lazy from whymiss.process import reuse_freed_memory


def run(
    images: Pictures,
    model: Annotated[str, Option(help="results/classifier/model.safetensors, or the name of a timm model.")],
    method: Annotated[Literal["gradcam", "gradcam++", "layercam"], Option(help="The kind of map.")] = "gradcam",
    true_class: Annotated[str | None, Option(help="Also show where it sees this class.")] = None,
    device: Device = "auto",
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Show what a classifier looks at in each picture, at four depths.

    \b
    Example:
      whymiss explain cat.jpg --model resnet18.a1_in1k --true-class tabby --out maps
    """
    reuse_freed_memory()
    files = images_in(images, but=out and out / "maps")
    classifier = open_classifier(model, device)
    with Output(out) as output:
        predictions = explain_pictures(classifier, files, method, true_class, output)
    finish(output, {"predictions": predictions, "trained_on": classifier.trained_on}, as_json)
