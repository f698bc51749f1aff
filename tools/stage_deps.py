"""Work out which modules each stage imports. Run as a script, it writes them into dvc.yaml."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def _named(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports(file: str) -> set[str]:
    """The project's files that one file imports, with their packages."""
    if file == "src/whymiss/__init__.py":  # it names the users' interface lazily, and no stage uses that
        return set()
    found = set()
    for name in _named(ast.parse((ROOT / file).read_text(encoding="utf-8"))):
        parts = name.split(".")
        parts = ["src", *parts] if parts[0] == "whymiss" else parts if parts[0] == "stages" else []
        paths = ["/".join(parts[: end + 1]) + tail for end in range(len(parts)) for tail in (".py", "/__init__.py")]
        found.update(path for path in paths if (ROOT / path).is_file())
    return found


def source_deps(stage: str) -> list[str]:
    found, todo = set(), {f"stages/{stage}.py"}
    while todo:
        found |= todo
        todo = set().union(*map(imports, todo)) - found
    return sorted(found, key=lambda path: (not path.startswith("stages"), path.count("/"), path))


def with_source_deps(pipeline: str) -> str:
    def rewrite(match: re.Match[str]) -> str:
        kept = [line for line in match["deps"].splitlines(keepends=True) if not line.endswith(".py\n")]
        return match["head"] + "".join(kept + [f"{match['indent']}  - {path}\n" for path in source_deps(match["name"])])

    stage = r"(?P<head>&& python -m stages\.(?P<name>\w+).*?\n(?P<indent> +)deps:\n)(?P<deps>(?: +- [^\n]*\n)+)"
    return re.sub(stage, rewrite, pipeline, flags=re.DOTALL)


if __name__ == "__main__":
    path = ROOT / "dvc.yaml"
    path.write_text(with_source_deps(path.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
