from pathlib import Path
from typing import Annotated

from typer import Argument

from whymiss.progress import say
lazy from whymiss.presets import apply_preset, list_presets


def run(name: Annotated[str | None, Argument(help="Leave it out to list the presets.")] = None) -> None:
    """Write a preset over params.yaml, and show what changed. Run it in a study.

    \b
    Examples:
      whymiss preset
      whymiss preset finetune
    """
    if name is None:
        for preset, description in list_presets(Path()).items():
            print(f"{preset:<18}{description}")
        return
    changes = apply_preset(Path(), name)
    for change in changes:
        print(change)
    say(f"Wrote {len(changes)} changes to params.yaml" if changes else f"params.yaml already is as {name} says")
