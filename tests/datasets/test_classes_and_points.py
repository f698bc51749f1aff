import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from tests.helpers import picture, write
from whymiss import InputError
from whymiss.datasets.formats.class_folders import read_class_folders
from whymiss.datasets.formats.points import read_crowds
from whymiss.datasets.sample import classes, crowds
from whymiss.images import load_image


def test_tiny_imagenet_layout(tmp_path):
    classes.write_sample(tmp_path / "tiny", per_class=11)
    write(tmp_path / "tiny/wnids.txt", "\r\n".join(f"d{digit}" for digit in range(9, -1, -1)))
    Image.new("L", (64, 64), 77).save(tmp_path / "tiny/val/images/val_7.JPEG")
    picture(tmp_path / "tiny/test/images/unlabelled.JPEG")
    data = read_class_folders(tmp_path, "tiny", 64)
    assert (len(data.files), data.official_val.sum()) == (110, 20)
    row = data.files.index("val/images/val_7.JPEG")
    assert data.classes[data.labels[row]] == "three"
    assert (data.pixels[row] == 77).all()


def test_a_folder_per_class(tmp_path, capsys):
    for name in ("train/cat/1.png", "train/dog/1.png", "val/dog/deep/2.JPG"):
        picture(tmp_path / "pets" / name, (50, 30))
    write(tmp_path / "pets/train/cat/broken.png", "no picture")
    data = read_class_folders(tmp_path, "pets", 16)
    assert (data.classes, data.labels.tolist(), data.official_val.tolist()) == (["cat", "dog"], [0, 1, 1], [0, 0, 1])
    assert data.identity[0] == data.identity[1] != data.identity[2]
    assert "broken.png" in capsys.readouterr().err


def test_sixteen_bit_pictures_keep_their_tones(tmp_path):
    Image.fromarray(np.array([[0, 0x4000, 0xFFFF]], np.uint16)).save(tmp_path / "deep.png")
    assert np.asarray(load_image(tmp_path / "deep.png"))[0, :, 0].tolist() == [0, 64, 255]


def test_shanghaitech_in_both_layouts(tmp_path):
    crowds.write_sample(tmp_path / "part_A_final", train=2, test=1)
    crowds.write_sample(tmp_path / "part_B", train=1, test=1)
    for folder in list((tmp_path / "part_B").glob("*/ground_truth")):
        folder.rename(folder.with_name("ground-truth"))
    first, second = (read_crowds(tmp_path, "ShanghaiTech", part) for part in "AB")
    assert [image.test for image in first.images] == [True, False, False]
    assert (second.name, len(second.images)) == ("ShanghaiTech B", 2)
    np.testing.assert_array_equal(second.images[1].points, crowds._crowd(np.random.default_rng(0))[1])


def test_ucf_with_two_copies_of_a_photograph(tmp_path):
    photograph = crowds._crowd(np.random.default_rng(0))[0]
    photograph.save(tmp_path / "1.jpg")
    photograph.resize((300, 200)).save(tmp_path / "2.jpg")
    picture(tmp_path / "3.jpg")
    for number in (1, 2, 3):
        savemat(tmp_path / f"{number}_ann.mat", {"annPoints": [[number, 5.0]]})
    images = read_crowds(tmp_path, "UCF").images
    assert [(image.scene, image.points[0, 0]) for image in images] == [(0, 1), (0, 2), (1, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "image,x,y\na.png,1.5,2\na.png,30,40\nb.png,,\n",
        "\ufeffImage;X;Y\r\na.png;1,5;2\r\n\r\n;;\r\na.png;30;40\r\n",
        'y, x, image, note\n2, 1.5, "a.png", hat\n40, 30, a.png,\n',
    ],
)
def test_points_as_spreadsheets_save_them(tmp_path, text):
    picture(tmp_path / "images/a.png")
    picture(tmp_path / "images/b.png")
    write(tmp_path / "points.csv", text)
    assert [image.points.tolist() for image in read_crowds(tmp_path, "own").images] == [[[1.5, 2], [30, 40]], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,u,v\na.png,1,2", "expected the columns image, x and y"),
        ("image,x,y\na.png,1,two", "line 2"),
        ("image,x,y\na.png,1,5,2,5", "line 2"),
        ("image,x,y\nc.png,1,2", "missing or not unique: c.png"),
        ("image,x,y\na.png,500,2", "far outside"),
        ("image,x,y\na.png,0.5,0.2", "in pixels"),
    ],
)
def test_bad_points(tmp_path, text, message):
    picture(tmp_path / "a.png")
    write(tmp_path / "points.csv", text)
    with pytest.raises(InputError, match=message):
        read_crowds(tmp_path, "own")
