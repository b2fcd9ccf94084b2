import shutil

import pytest
from PIL import Image

from lowshot.core.errors import LowshotError
from lowshot.data.images import ImageStore, image_id

EXIF_ORIENTATION, ROTATED_A_QUARTER = 274, 6


def test_coco_names_of_both_years_give_one_id():
    assert {*map(image_id, ["COCO_val2014_000000000042", "000000000042", 42, 42.0])} == {"42"}
    assert image_id("n161313") == "n161313"


def test_images_come_alike_from_archives_and_unpacked_files(archives, tmp_path):
    shutil.unpack_archive(archives / "coco" / "train2014.zip", tmp_path)
    zipped, loose = ImageStore(archives / "coco"), ImageStore(tmp_path)
    assert zipped.load("3").tobytes() == loose.load("3").tobytes() != loose.load("4").tobytes()
    assert zipped.check(["3"]) == loose.check(["3"]) != loose.check(["4"])


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("1.jpg", Image.new("L", (8, 8), 128), (128, 128, 128)),
        ("1.jpg", Image.new("CMYK", (8, 8), (0, 255, 255, 0)), (255, 0, 0)),
        ("1.png", Image.new("RGBA", (8, 8), (0, 0, 0, 0)), (255, 255, 255)),
        ("1.png", Image.new("I;16", (8, 8), 128 * 257), (128, 128, 128)),
    ],
)
def test_any_mode_loads_as_a_viewer_shows_it(tmp_path, name, image, colour):
    image.save(tmp_path / name)
    assert ImageStore(tmp_path).load("1").getpixel((4, 4)) == pytest.approx(colour, abs=2)


def test_a_rotated_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = ROTATED_A_QUARTER
    Image.new("RGB", (20, 10)).save(tmp_path / "1.jpg", exif=exif)
    assert ImageStore(tmp_path).load("1").size == (10, 20)


def test_missing_and_broken_images_are_all_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "1.jpg")
    (tmp_path / "2.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:900])
    with pytest.raises(LowshotError, match=r"(?s)2 image.*2\.jpg is not readable.*id 3"):
        ImageStore(tmp_path).check(["1", "2", "3"])


def test_two_images_with_one_name_are_not_confused(tmp_path):
    for split, colour in (("train", "red"), ("val", "blue")):
        (tmp_path / split).mkdir()
        Image.new("RGB", (8, 8), colour).save(tmp_path / split / "1.png")
    with pytest.raises(LowshotError, match="differ, but share an id"):
        ImageStore(tmp_path).load("1")
