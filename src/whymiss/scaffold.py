"""A new study: the pipeline's files and the source that they depend on, under git and DVC."""

import shutil
import subprocess
import sys
from pathlib import Path

from whymiss.errors import InputError, listing
from whymiss.files import files_under

PACKAGE = Path(__file__).parent
_FILES = ("dvc.yaml", "params.yaml", ".dvcignore", ".gitattributes", ".gitignore", ".dvc/config")
_FOLDERS = ("stages", "presets", "data/sources")


def study_files() -> dict[str, Path]:
    """Each file of a study, and where it comes from: the wheel's copy, or the checkout that this runs from."""
    home = PACKAGE / "study" if (PACKAGE / "study").is_dir() else PACKAGE.parents[1]
    files = {name: home / name for name in _FILES}
    files |= {f"{folder}/{name}": home / folder / name for folder in _FOLDERS for name in files_under(home / folder)}
    files |= {f"src/whymiss/{name}": PACKAGE / name for name in files_under(PACKAGE) if not name.startswith("study/")}
    return {name: path for name, path in files.items() if "__pycache__" not in name}


def create_study(folder: Path) -> int:
    """Returns the number of files written."""
    files = study_files()
    if taken := [name for name in (*files, ".dvc", ".git") if (folder / name).exists() or (folder / name).is_symlink()]:
        raise InputError(f"{folder} already holds {listing(taken)}; nothing was written. Give a new folder")
    if not shutil.which("git"):
        raise InputError("a study needs git, which is not on the PATH")
    folder.mkdir(parents=True, exist_ok=True)

    def run(*command: str) -> None:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"{folder}: `{' '.join(command[:4])}` failed: {done.stderr.strip()}")

    run("git", "init", "--quiet")
    # Through its library, since the command would send usage data before the config that forbids it is there.
    run(sys.executable, "-P", "-c", "from dvc.repo import Repo; Repo.init()")
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    # DVC's experiments are commits, so they too need an author.
    for key, fallback in (("user.name", "whymiss"), ("user.email", "whymiss@localhost")):
        if subprocess.run(["git", "config", key], cwd=folder, capture_output=True).returncode:
            run("git", "config", key, fallback)
    run("git", "add", "--force", "--", *files)  # by name: whatever else lies in the folder may be data
    run("git", "commit", "--quiet", "--message", "Start a whymiss study")
    return len(files)
