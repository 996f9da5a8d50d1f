import io
import zlib

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wafer_jax import InputError
from wafer_jax.fa.canvas import crop_and_flip, decode
from wafer_jax.fa.images import Header, read_image, read_images
from wafer_jax.fa.metadata import Encoder
from wafer_jax.fa.records import Messages, Record
from wafer_jax.files.file import UnrelatedFile

RAMP = np.tile(np.linspace(0, 255, 32).astype(np.uint8), (32, 1))
GREY = Image.fromarray(RAMP)


@pytest.mark.parametrize(
    ("name", "image", "options", "mode"),
    [
        ("a.bmp", GREY, {}, "L"),
        ("a.png", GREY.convert("P"), {}, "P"),
        ("a.png", GREY.convert("RGBA"), {}, "RGBA"),
        ("a.png", Image.fromarray(RAMP.astype(np.uint16) * 4 + 30_000), {}, "I;16"),
        ("a.tif", Image.fromarray(RAMP.astype(np.float32) * 1e-9), {}, "F"),
        ("a.jpg", GREY.convert("CMYK"), {}, "CMYK"),
        ("a.tif", GREY, {"save_all": True, "append_images": [GREY.rotate(90)]}, "L"),
        ("a.mpo", GREY, {"save_all": True, "append_images": [GREY.rotate(90)]}, "L"),
    ],
)
def test_every_kind_of_file_keeps_its_contrast(tmp_path, name, image, options, mode):
    image.save(tmp_path / name, **options)
    picture = read_image(tmp_path / name, 32)
    assert picture.header.mode == mode
    assert np.abs(picture.pixels - RAMP[..., None].astype(int)).max() < 6


def test_the_header_is_from_before_rotation_and_reduced_decoding(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    GREY.resize((512, 256)).save(tmp_path / "a.jpg", exif=exif)
    header, pixels = read_image(tmp_path / "a.jpg", 16, 32)
    assert header == (512, 256, "L", "JPEG") and pixels.shape == (32, 16, 3)
    assert pixels[0].mean() < 20 and pixels[-1].mean() > 235


def test_what_cannot_be_read_keeps_its_place(tmp_path):
    GREY.save(tmp_path / "good.png")
    whole = bytearray((tmp_path / "good.png").read_bytes())
    (tmp_path / "cut.png").write_bytes(whole[:60])
    (tmp_path / "notes.txt").write_text("notes")
    whole[16:24] = (10**5).to_bytes(4) * 2
    whole[29:33] = zlib.crc32(whole[12:29]).to_bytes(4)
    (tmp_path / "huge.png").write_bytes(whole)
    names = ("cut.png", "notes.txt", "huge.png", "gone.png", "good.png")
    cut, notes, huge, gone, good = read_images((tmp_path / name for name in names), 8)
    assert [type(each) for each in (cut, notes, huge, gone)] == [InputError, UnrelatedFile, InputError, InputError]
    assert "megapixels" in str(huge) and "cut.png" in str(cut) and good.pixels.shape == (8, 8, 3)


@given(
    st.sampled_from(["PNG", "JPEG", "TIFF", "BMP"]),
    st.dictionaries(st.integers(0, 90), st.integers(0, 255), max_size=4),
)
def test_a_damaged_file_gives_a_picture_or_a_message(tmp_path_factory, kind, damage):
    GREY.save(buffer := io.BytesIO(), kind)
    content = bytes(damage.get(place, byte) for place, byte in enumerate(buffer.getvalue()))
    (path := tmp_path_factory.getbasetemp() / "damaged").write_bytes(content)
    (outcome,) = read_images([path], 8)
    assert "damaged" in str(outcome) if isinstance(outcome, InputError) else outcome.pixels.shape == (8, 8, 3)


def test_real_instruments_files_keep_their_contrast(shared_data):
    pictures = list(read_images(sorted((shared_data / "fa" / "odd").iterdir()), 160))
    ranges = [np.ptp(each.pixels) for each in pictures if not isinstance(each, InputError)]
    assert len(ranges) == 12 and sorted(ranges)[1] > 100  # the palette file is itself nearly flat


@pytest.mark.parametrize("shape", [(4, 6), (6, 4), (4, 4)])
def test_training_sees_every_crop_and_flip_and_testing_the_middle(tmp_path, shape):
    pixels = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    decoded = decode([Record(tmp_path / "a.png", 0, "", "sem", True)], 4, Messages(print, print))
    np.testing.assert_array_equal(decoded.middles([0])[0], read_image(tmp_path / "a.png", 4).pixels)
    seen = crop_and_flip(jax.random.key(0), decoded.canvases_at(np.zeros(200, int))).pixels[..., 0]
    squares = np.lib.stride_tricks.sliding_window_view(pixels, (4, 4)).reshape(-1, 4, 4)
    expected = {square[::a, ::b].tobytes() for square in squares for a in (1, -1) for b in (1, -1)}
    assert {square.tobytes() for square in np.asarray(seen)} == expected


def test_metadata_is_scaled_by_the_training_images_and_an_unseen_kind_is_zeros():
    encoder = Encoder.fit([Header(100, 50, "L", "PNG"), Header(300, 50, "RGB", "PNG")])
    encoded = encoder.encode([Header(100, 50, "RGB", "PNG"), Header(400, 100, "F", "TIFF")])
    assert encoded.tolist() == [[-1, 0, 0, 1, 1], [2, 1, 0, 0, 0]]
