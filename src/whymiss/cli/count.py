from pathlib import Path
from typing import Annotated

from typer import Option

from whymiss.cli.common import Device, Json, Out, Pictures, finish
lazy from whymiss.crowd.count import Counter, count_pictures
lazy from whymiss.images import images_in
lazy from whymiss.output import Output
lazy from whymiss.process import expect_any_size, reuse_freed_memory


def run(
    images: Pictures,
    model: Annotated[Path, Option(help="A model that the pipeline trained: results/crowd/model.safetensors.")],
    device: Device = "auto",
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Count the people in pictures of crowds. No labels are needed.

    \b
    Example:
      whymiss count photos --model results/crowd/model.safetensors --out counts
    """
    reuse_freed_memory()
    expect_any_size()
    files = images_in(images, but=out and out / "maps")
    counter = Counter(model, device)
    with Output(out) as output:
        counts = count_pictures(counter, files, output)
    finish(output, {"counts": counts, "trained_on": counter.header["data"]}, as_json)
