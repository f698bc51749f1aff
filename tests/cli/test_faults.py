"""Full disks, other people's files in --out, and input over the limits."""

import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.helpers import ROOT, coco, picture, trace, write, write_traces
from whymiss import InputError
from whymiss.cache import cache_entry
from whymiss.files import files_under
from whymiss.images import load_image, read_header

LABELS = coco([(0, 0, (10, 10, 20, 20))])


def capped(*arguments, memory=1_500_000_000, file_size=-1):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    env = os.environ | {"PYTHONPATH": str(ROOT / "src"), "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "whymiss", *map(str, arguments)]
    return subprocess.run(command, env=env, preexec_fn=cap, capture_output=True, text=True)


def assert_refused(done, *words):
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert all(word in done.stderr.splitlines()[-1] for word in words), done.stderr


def png_header(path, width, height):
    """A picture that claims a size, and holds no pixels."""
    content = bytearray(picture(path).read_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    return path


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_limit_on_pixels_lets_a_phone_through(tmp_path):
    Image.new("1", (16320, 12240)).save(tmp_path / "phone.png")
    assert read_header(tmp_path / "phone.png")[:2] == (16320, 12240)
    with pytest.raises(InputError, match="over the limit of 256,000,000 pixels"):
        read_header(png_header(tmp_path / "huge.png", 16001, 16000))


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_the_header_alone_gives_the_upright_size(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x112] = 6
    path = picture(tmp_path / f"turned.{suffix}", exif=exif)
    assert read_header(path) == read_header(path, check_pixels=True) == (80, 100, True)
    assert load_image(path).size == (80, 100)


def test_a_png_may_hold_its_rotation_after_its_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    path = picture(tmp_path / "turned.png", exif=exif)
    content = path.read_bytes()
    start, end = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    path.write_bytes(content[:start] + content[end:-12] + content[start:end] + content[-12:])
    assert read_header(path)[:2] == load_image(path).size == (80, 100)


def test_a_huge_picture_is_set_apart_without_being_decoded(tmp_path):
    png_header(tmp_path / "images/0.png", 100_000, 100_000)
    done = capped("stats", write(tmp_path / "labels.json", LABELS), "--images", tmp_path / "images")
    assert done.returncode == 0
    assert "unreadable" in done.stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [("labels.json", '{"images": [], "info": ' + "[" * 10**6), ("data.yaml", "names: " + "[" * 2000)],
    ids=["json", "yaml"],
)
def test_deep_nesting_is_refused(tmp_path, name, content):
    write(tmp_path / "labels/0.txt", "0 0.5 0.5 0.1 0.1")
    assert_refused(capped("stats", write(tmp_path / name, content)), name, "not valid")


def test_a_zip_too_large_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("first.txt", "x")
        archive.writestr("second.txt", "x")
        archive.filelist[1].file_size = 2**40
    assert_refused(capped("stats", tmp_path / "big.zip", file_size=0), "big.zip", "500 GiB")


def test_a_trace_that_claims_a_terabyte(tmp_path):
    traces = write_traces(tmp_path / "traces", [])
    with zipfile.ZipFile(traces / "0.npz", "w") as archive, archive.open("boxes.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (2**36, 4)})
    assert_refused(capped("misses", write(tmp_path / "labels.json", LABELS), "--traces", traces), "0.npz", "memory")


def test_five_thousand_objects_of_twelve_hundred_classes_in_one_image(tmp_path):
    names = [f"class {index}" for index in range(1200)]
    boxes = [(0, index % 1200, (index % 100 * 10, index // 100 * 10, 8, 8)) for index in range(5000)]
    corners = [(x, y, x + 8, y + 8) for _, _, (x, y, _, _) in boxes]
    scores = np.zeros((5000, 1200), "f4")
    # In turn: found, taken for the next class, and scored too low.
    columns = [(index + (index % 3 == 1)) % 1200 for index in range(5000)]
    scores[range(5000), columns] = np.resize([0.9, 0.8, 0.1], 5000)
    traces = write_traces(tmp_path / "traces", [trace(corners, scores, list(enumerate(columns)), 1200)], names)
    labels = write(tmp_path / "labels.json", coco(boxes, names, size=(1000, 500)))
    done = capped("misses", labels, "--traces", traces, "--json")
    assert '"interclass": 1667, "background": 1666' in done.stdout, done.stderr


def test_a_full_disk_leaves_the_earlier_files_whole(tmp_path, whymiss):
    run = "stats", write(tmp_path / "labels.json", LABELS), "--out", tmp_path / "out"
    whymiss(*run)
    before = {name: (tmp_path / "out" / name).read_bytes() for name in files_under(tmp_path / "out")}
    assert_refused(capped(*run, file_size=3000), "too large", ".png")
    assert {name: (tmp_path / "out" / name).read_bytes() for name in files_under(tmp_path / "out")} == before


@pytest.mark.parametrize("name", ["report.html", "problems.csv", "section.json"])
def test_out_never_replaces_the_users_file(tmp_path, whymiss, name):
    run = "stats", write(tmp_path / "labels.json", LABELS), "--out", tmp_path
    write(tmp_path / name, "mine")
    with pytest.raises(InputError, match=name):
        whymiss(*run)
    assert (tmp_path / name).read_text() == "mine"
    (tmp_path / name).unlink()
    assert whymiss(*run)["boxes"] == 1


def test_the_cache_keeps_unfinished_work_and_the_last_finished():
    def use(key, fault=None):
        with cache_entry("job", key, keep=False) as folder:
            if fault:
                raise fault
        return folder

    with pytest.raises(KeyboardInterrupt):
        use("killed", KeyboardInterrupt)
    use("first")
    assert {path.name for path in use("second").parent.iterdir() if path.is_dir()} == {"job-killed", "job-second"}
