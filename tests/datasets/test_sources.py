import hashlib
import io
import struct
import tarfile
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tests.helpers import ROOT, write
from whymiss import InputError
from whymiss.datasets import archive, download
from whymiss.datasets.params import Descriptor
from whymiss.datasets.source import open_source
from whymiss.files import files_under, read_yaml

CONTENT = np.random.default_rng(0).bytes(400_000)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as opened:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            opened.addfile(info, io.BytesIO(content))
    return file.getvalue()


def rarred(members):
    """RAR 4, stored without compression."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    data = b"Rar!\x1a\x07\x00" + block(0x73, 0, bytes(6))
    for name, content in members.items():
        fields = (len(content), len(content), 3, zlib.crc32(content), 0, 20, 0x30, len(name), 0o100644)
        data += block(0x74, 0x8000, struct.pack("<IIBIIBBHI", *fields) + name.encode()) + content
    return data + block(0x7B, 0x4000, b"")


PACKERS = {"a.zip": zipped, "a.tar.gz": tarred, "a.rar": rarred}
ARCHIVE = zipped({"set/1.jpg": CONTENT})


@pytest.mark.parametrize("name", PACKERS)
def test_archives_unpack_but_only_inside_their_folder(tmp_path, monkeypatch, name):
    (tmp_path / name).write_bytes(PACKERS[name]({"set/1.jpg": CONTENT}))
    assert (open_source(tmp_path / name, tmp_path / "out", None).path / "set/1.jpg").read_bytes() == CONTENT
    for member in ("../escaped", str(tmp_path / "escaped"), "a\\..\\..\\escaped"):
        (tmp_path / name).write_bytes(PACKERS[name]({member: b"x"}))
        with pytest.raises(InputError, match="outside the target folder"):
            archive.unpack(tmp_path / name, tmp_path / "out")
        assert not (tmp_path / "escaped").exists()
    (tmp_path / name).write_bytes(PACKERS[name]({"1.jpg": CONTENT})[:200_000])
    with pytest.raises(InputError, match="cannot be unpacked"):
        archive.unpack(tmp_path / name, tmp_path / "out")
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    (tmp_path / name).write_bytes(PACKERS[name]({"1.jpg": CONTENT}))
    with pytest.raises(InputError, match="unpacks to more than"):
        archive.unpack(tmp_path / name, tmp_path / "out")


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Download from a loopback server that acts out the given faults, one per request."""
    faults, starts, over = [], [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = faults.pop(0) if faults else None
            starts.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
            if isinstance(fault, int):
                return self.send_error(fault)
            if fault == "stall":
                return over.wait(5)
            body = b"<html>Sign in</html>" if fault in ("page", "hidden page") else ARCHIVE[starts[-1] :]
            self.send_response(206 if starts[-1] else 200)
            self.send_header("Content-Type", "text/html" if fault == "page" else "application/zip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:200_000] if fault == "drop" else body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("WHYMISS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(download, "STALL_SECONDS", 1)

    def run(*acts, sha256=hashlib.sha256(ARCHIVE).hexdigest(), images=1):  # noqa: B008
        faults[:] = acts
        files = [{"url": f"http://127.0.0.1:{server.server_port}/set.zip?dl=1", "sha256": sha256}]
        descriptor = write(tmp_path / "set.yaml", {"kind": "download", "name": "Set", "files": files, "images": images})
        source = open_source(descriptor, tmp_path / "out", None)
        assert (source.name, files_under(source.path)) == ("Set", ["set/1.jpg"])
        assert (source.path / "set/1.jpg").read_bytes() == CONTENT
        return starts

    yield run
    over.set()
    server.shutdown()


def test_a_download_is_retried_continued_and_then_cached(fetch):
    starts = fetch(503, "stall", "drop")
    assert starts[:3] == [0, 0, 0]
    assert 100_000 < starts[3] <= 200_000
    assert len(fetch()) == 4


@pytest.mark.parametrize(
    ("acts", "options", "message"),
    [
        ([404], {}, "404"),
        ([500] * 4, {}, "500"),
        (["page"], {}, "a web page"),
        (["hidden page"], {"sha256": None}, "cannot be unpacked"),
        ([], {"sha256": "0" * 64}, "expected checksum"),
        ([], {"images": 50}, "expected 50 pictures, found 1"),
    ],
)
def test_a_failed_download_says_what_to_do_and_spoils_no_later_one(fetch, acts, options, message):
    with pytest.raises(InputError, match=f"{message}.*fetch it by hand"):
        fetch(*acts, **options)
    fetch(sha256=options.get("sha256") and hashlib.sha256(ARCHIVE).hexdigest())


def test_descriptors(tmp_path):
    for path in (ROOT / "data/sources").glob("*.yaml"):
        descriptor = Descriptor(**read_yaml(path))
        assert all(file.sha256 or descriptor.images for file in descriptor.files)
    assert open_source(ROOT / "data/sources/none.yaml", tmp_path, None) is None
    with pytest.raises(InputError, match="no such file"):
        open_source(tmp_path / "missing", tmp_path, None)
