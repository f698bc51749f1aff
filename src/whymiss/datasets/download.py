"""Fetching a public data set into the per-user cache, and unpacking it."""

import time
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

lazy import pooch
lazy import requests

from whymiss.cache import cache_entry
from whymiss.datasets.archive import unpack
from whymiss.datasets.params import Descriptor, RemoteFile
from whymiss.errors import InputError
from whymiss.files import files_under, key_of
from whymiss.images import is_image
from whymiss.progress import progress, say, warn

ATTEMPTS = 4
STALL_SECONDS = 30.0
PAUSE_SECONDS = 2.0
BY_HAND = "Or fetch it by hand, and set `source` to the archive or its folder."


def download(descriptor: Descriptor, folder: Path) -> None:
    for remote in descriptor.files:
        with cache_entry("download", key_of(remote.url, remote.sha256), keep=True) as cached:
            archive = cached / (PurePosixPath(urlsplit(remote.url).path).name or "download.zip")
            if not archive.exists():
                _fetch(remote, archive)
            say(f"Unpacking {archive.name}")
            try:
                unpack(archive, folder)
            except InputError as error:
                archive.unlink()
                raise InputError(f"{remote.url}: {error}. Try again. {BY_HAND}") from None
    found = sum(map(is_image, files_under(folder)))
    if descriptor.images is not None and found != descriptor.images:
        raise InputError(f"{descriptor.name}: expected {descriptor.images:,} pictures, found {found:,}. {BY_HAND}")


def _fetch(remote: RemoteFile, archive: Path) -> None:
    partial = archive.with_name(f"{archive.name}.part")
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _continue(remote.url, partial)
            break
        except requests.RequestException as error:
            status = error.response.status_code if error.response is not None else 500
            if attempt == ATTEMPTS or (status < 500 and status not in (408, 416, 429)):
                raise InputError(f"{remote.url}: the download failed ({error}). Try again. {BY_HAND}") from None
            warn(f"{remote.url}: {error}; trying again")
            time.sleep(PAUSE_SECONDS * attempt)
    if remote.sha256 and (found := pooch.file_hash(str(partial))) != remote.sha256:
        partial.unlink()
        raise InputError(f"{remote.url}: expected checksum {remote.sha256}, found {found}. Try again. {BY_HAND}")
    partial.replace(archive)


def _continue(url: str, partial: Path) -> None:
    """Fetch what `partial` still lacks. pooch's own downloader would start again from the first byte."""
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS) as response:
        if response.status_code == 416:
            partial.unlink()
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise InputError(f"{url}: the server sent a web page in place of the archive. {BY_HAND}")
        size = int(response.headers.get("Content-Length", 0))
        say(f"Downloading {url} ({size / 1e6:,.0f} MB)")
        with partial.open("ab" if response.status_code == 206 else "wb") as file, progress("Downloading", size) as step:
            for block in response.iter_content(2**16):
                step(file.write(block))
