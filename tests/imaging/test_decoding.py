"""`files/` holds one drawn hand as JPEG and as HEIC, which none of the project's libraries can write."""

import io
import struct
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from tests.imaging.pictures import matches, offset, palm_of, refused
from thenar.errors import UnusableImageError
from thenar.imaging.decoding import MAX_PIXELS, MAX_SIDE, WORKING_SIDE, decode

FILES = Path(__file__).parent / "files"
JPEG = (FILES / "hand.jpg").read_bytes()
RGB = Image.open(io.BytesIO(JPEG)).convert("RGB")
GREY = RGB.convert("L")
# What a camera stores for each EXIF orientation.
STORED = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: upright[::-1, ::-1],
    4: np.flipud,
    5: lambda upright: upright.swapaxes(0, 1),
    6: np.rot90,
    7: lambda upright: upright[::-1, ::-1].swapaxes(0, 1),
    8: lambda upright: np.rot90(upright, -1),
}


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def oriented(kind, orientation, image=RGB):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return saved(Image.fromarray(STORED[orientation](np.asarray(image))), kind, exif=exif)


def deep(image, bits):
    return np.asarray(image).astype(np.uint16) << (bits - 8)


def tiff(levels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, levels, **options)
    return file.getvalue()


def cut_out_hand():
    """An editor's cut-out, with rubbish left under its transparent pixels."""
    pixels = np.array(RGB.convert("RGBA"))
    ground = pixels[..., 0] < pixels[..., 2]
    pixels[ground] = np.random.default_rng(0).integers(256, size=(ground.sum(), 4)) * (1, 1, 1, 0)
    return Image.fromarray(pixels)


FORMS = {
    "progressive JPEG": lambda: saved(RGB, "JPEG", progressive=True),
    "grey JPEG": lambda: saved(GREY, "JPEG"),
    "CMYK JPEG": lambda: saved(RGB.convert("CMYK"), "JPEG"),
    "multi-picture JPEG": lambda: saved(RGB, "MPO", save_all=True, append_images=[Image.new("RGB", (320, 240))]),
    "JPEG with a video appended": lambda: JPEG + b"\0\0\0\x18ftypmp42" + bytes(5000),
    "JPEG with damaged EXIF": lambda: saved(RGB, "JPEG", exif=b"Exif\0\0not a TIFF header"),
    "PNG": lambda: saved(RGB, "PNG"),
    "PNG with alpha": lambda: saved(cut_out_hand(), "PNG"),
    "grey PNG with alpha": lambda: saved(GREY.convert("LA"), "PNG"),
    "palette PNG": lambda: saved(RGB.quantize(), "PNG"),
    "palette PNG with a clear colour": lambda: saved(RGB.quantize(255), "PNG", transparency=255),
    "16-bit grey PNG": lambda: saved(Image.fromarray(deep(GREY, 16)), "PNG"),
    "16-bit colour PNG": lambda: cv2.imencode(".png", deep(RGB, 16)[..., ::-1])[1].tobytes(),
    "12-bit colour PNG": lambda: cv2.imencode(".png", deep(RGB, 12)[..., ::-1])[1].tobytes(),
    "turned PNG": lambda: oriented("PNG", 6),
    "TIFF": lambda: saved(RGB, "TIFF", compression="tiff_lzw"),
    "turned TIFF": lambda: oriented("TIFF", 6),
    "turned grey TIFF": lambda: oriented("TIFF", 8, GREY),
    "16-bit TIFF": lambda: tiff(deep(GREY, 16)),
    "12-bit TIFF": lambda: tiff(deep(GREY, 12)),
    "12-bit big-endian TIFF": lambda: tiff(deep(GREY, 12), byteorder=">"),
    "compressed 12-bit colour TIFF": lambda: tiff(deep(RGB, 12), compression="zlib", byteorder=">"),
    "12-bit colour TIFF": lambda: tiff(deep(RGB, 12)),
    "12-bit TIFF with a hot pixel": lambda: tiff(
        np.pad(deep(GREY, 12).ravel()[1:], (1, 0), constant_values=65535).reshape(480, 640)
    ),
    "turned 12-bit colour TIFF": lambda: tiff(STORED[6](deep(RGB, 12)), extratags=[(274, "H", 1, 6)]),
    "floating-point TIFF": lambda: tiff(np.asarray(GREY, np.float32) / 255),
    "BMP": lambda: saved(RGB, "BMP"),
    "WebP": lambda: saved(RGB, "WEBP", quality=90),
    "turned WebP": lambda: oriented("WEBP", 6),
    "AVIF": lambda: saved(RGB, "AVIF", speed=10),
    "turned AVIF": lambda: oriented("AVIF", 6),
    "turned HEIC": (FILES / "hand-turned.heic").read_bytes,
    "10-bit HEIC": (FILES / "hand-10-bit.heic").read_bytes,
    **{f"JPEG in orientation {turn}": lambda turn=turn: oriented("JPEG", turn) for turn in STORED},
}
ONE_OF_EACH = (
    "progressive JPEG",
    "PNG",
    "12-bit colour PNG",
    "TIFF",
    "12-bit TIFF",
    "BMP",
    "WebP",
    "AVIF",
    "turned HEIC",
)


@cache
def plain_palm():
    return palm_of(JPEG)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_palm_of_the_plain_jpeg(form):
    file = FORMS[form]()
    palm = palm_of(file)
    assert decode(file).size == RGB.size
    assert offset(palm.roi, plain_palm().roi) < 0.06
    assert abs(palm.crop.mean() - plain_palm().crop.mean()) < 10
    assert matches(palm, plain_palm())


@pytest.mark.parametrize("form", [form for form in FORMS if "-bit colour" in form])
def test_deep_colour_loses_no_levels(form):
    assert np.abs(decode(FORMS[form]()).pixels - np.asarray(RGB, int)).max() <= 1


def test_a_50_megapixel_photo_is_reduced_and_its_corners_are_given_at_full_size():
    file = oriented("JPEG", 6, RGB.resize((8320, 6240), Image.Resampling.NEAREST))
    picture, palm = decode(file), palm_of(file)
    assert picture.size == (8320, 6240)
    assert WORKING_SIDE <= picture.pixels.shape[1] < 2 * WORKING_SIDE
    assert offset(palm.roi / 13, plain_palm().roi) < 0.06
    assert matches(palm, plain_palm())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ONE_OF_EACH)
def test_a_file_cut_short_is_refused(form):
    file = FORMS[form]()
    for share in (0.02, 0.5, 0.9):
        assert refused(file[: round(share * len(file))]).code in ("corrupt_image", "unsupported_image")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ONE_OF_EACH)
def test_a_damaged_header_gives_a_picture_or_a_refusal(form):
    file, random = np.frombuffer(FORMS[form](), np.uint8), np.random.default_rng(0)
    for _ in range(15):
        damaged = file.copy()
        damaged[random.integers(300, size=2)] = random.integers(256, size=2)
        with suppress(UnusableImageError):
            assert decode(damaged.tobytes()).pixels.dtype == np.uint8


@pytest.mark.parametrize("file", [b"", b"hello", b"%PDF-1.7\n", b"<svg/>", saved(RGB, "GIF")], ids=range(5))
def test_other_files_are_refused_with_the_list_of_formats(file):
    error = refused(file)
    assert error.code == "unsupported_image"
    assert "JPEG" in error.detail


@pytest.mark.parametrize(
    "size", [(8400, MAX_PIXELS // 8400 + 1), (MAX_SIDE + 1, 2), (12_000, 12_000), (60_000, 60_000)]
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header_alone(size):
    small = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + small[24:29]
    assert refused(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]).code == "too_many_pixels"


@pytest.mark.parametrize("capture", ["hand", "roi"])
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5000, 1), (1, 5000), (3000, 7), (24, 24)])
@pytest.mark.parametrize("channels", [1, 3])
def test_slivers_and_specks_are_refused(size, channels, capture):
    assert refused(np.random.default_rng(0).integers(256, size=(*size, channels), dtype=np.uint8), capture).detail
