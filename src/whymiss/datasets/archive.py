"""Unpacking archives, with nothing written outside the target folder."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath

from whymiss.errors import InputError

ARCHIVE_SUFFIXES = (".zip", ".rar", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MOST_BYTES = 500 * 2**30
Member = tuple[str, int, Iterable[bytes]]  # name, size, content


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(ARCHIVE_SUFFIXES)


def unpack(archive: Path, folder: Path) -> None:
    """Write out the plain files of a zip, tar or RAR."""
    folder.mkdir(parents=True, exist_ok=True)
    room = min(MOST_BYTES, shutil.disk_usage(folder).free)
    members = {".zip": _zip_members, ".rar": _rar_members}.get(archive.suffix.lower(), _tar_members)
    too_large = InputError(f"{archive}: unpacks to more than the free disk space or {MOST_BYTES >> 30} GiB")
    try:
        # Only a zip can tell its whole size without being unpacked.
        if members is _zip_members and sum(size for _, size, _ in members(archive)) > room:
            raise too_large
        for name, size, blocks in members(archive):
            inside = PureWindowsPath(name)  # reads both kinds of slash, and drive letters
            if inside.anchor or ".." in inside.parts:
                raise InputError(f"{archive}: refused, because {name!r} would land outside the target folder")
            if (room := room - size) < 0:
                raise too_large
            target = folder.joinpath(*inside.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                file.writelines(blocks)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{archive}: cannot be unpacked ({str(error).splitlines()[0]})") from None


def _zip_members(archive: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            if not member.filename.endswith(("/", "\\")):
                with opened.open(member) as file:
                    yield member.filename, member.file_size, iter(partial(file.read, 2**20), b"")


def _tar_members(archive: Path) -> Iterator[Member]:
    with tarfile.open(archive) as opened:
        for member in opened:
            if member.issym() or member.islnk():
                raise InputError(f"{archive}: {member.name!r} is a link; unpack it yourself and give the folder")
            if member.isfile() and (file := opened.extractfile(member)):
                yield member.name, member.size, iter(partial(file.read, 2**20), b"")


def _rar_members(archive: Path) -> Iterator[Member]:
    advice = "unpack it yourself and give the folder"
    try:
        import libarchive
    except OSError, AttributeError, TypeError:
        raise InputError(f"{archive}: RAR needs the system's libarchive; install that, or {advice}") from None
    try:
        with libarchive.file_reader(str(archive)) as opened:
            for member in opened:
                if member.isfile:
                    yield member.pathname, member.size, [b"".join(member.get_blocks())]
    except libarchive.ArchiveError as error:
        raise InputError(f"{archive}: cannot be unpacked ({error.msg}); {advice}") from None
