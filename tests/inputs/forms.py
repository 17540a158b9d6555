"""One RGB picture, saved in the ways that cameras, scanners and microscopes save it."""

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image

TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def by_pillow(mode="RGB", **options):
    return lambda path, rgb: Image.fromarray(rgb).convert(mode).save(path, **options)


def by_tifffile(convert, **options):
    return lambda path, rgb: tifffile.imwrite(path, convert(rgb), **options)


def by_libpng(convert):
    return lambda path, rgb: path.write_bytes(imagecodecs.png_encode(convert(rgb)))


def with_palette(path, rgb):
    Image.fromarray(rgb).quantize().save(path)


def turned(orientation):
    def write(path, rgb):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        Image.fromarray(rgb).transpose(TO_STORED[orientation]).save(path, exif=exif, **FINE_JPEG, lossless=True)

    return write


def grey(rgb):
    return np.asarray(Image.fromarray(rgb).convert("L"))


def twelve_bits(rgb):
    levels = grey(rgb).astype(np.uint16) << 4
    levels[0, 0] = 65535  # a hot pixel
    return levels


FINE_JPEG = {"quality": 98, "subsampling": 0}

EXACT = {
    "rgb.png": by_pillow(),
    "RGBA.PNG": by_pillow("RGBA"),
    "rgb.Bmp": by_pillow(),
    "rgba.bmp": by_pillow("RGBA"),
    "lossless.webp": by_pillow(lossless=True),
    "rgb.ppm": by_pillow(),
    "rgb.pnm": by_pillow(),
    "lossless.jp2": by_pillow(),
    "big.btf": by_tifffile(lambda rgb: rgb, bigtiff=True),
    "lzw.TIFF": by_pillow(compression="tiff_lzw"),
    "rgba.tif": by_pillow("RGBA"),
    "cmyk.tif": by_pillow("CMYK"),
    "png-by-another-name.jpg": by_pillow(format="PNG"),
    "tiles.tif": by_tifffile(lambda rgb: rgb, tile=(32, 32), compression="zlib", bigtiff=True),
    "planes.tif": by_tifffile(lambda rgb: np.moveaxis(rgb, 2, 0), photometric="rgb", planarconfig="separate"),
    "16-bit.tif": by_tifffile(lambda rgb: rgb * np.uint16(257), byteorder=">"),
    "16-bit.png": by_libpng(lambda rgb: rgb * np.uint16(257)),
    "float.tif": by_tifffile(lambda rgb: rgb / np.float32(255), photometric="rgb"),
    **{f"exif-{turn}.{suffix}": turned(turn) for turn in TO_STORED for suffix in ("png", "tif", "webp")},
}
LOSSY = {
    "rgb.JPG": by_pillow(**FINE_JPEG),
    "progressive.jpeg": by_pillow(progressive=True, **FINE_JPEG),
    "cmyk.jpg": by_pillow("CMYK", **FINE_JPEG),
    "jpeg.tif": by_tifffile(lambda rgb: rgb, compression="jpeg", compressionargs={"level": 98}),
    "phone.avif": by_pillow(quality=98, subsampling="4:4:4"),
    "lossy.WEBP": by_pillow(quality=98),
    **{f"palette.{suffix}": with_palette for suffix in ("png", "bmp", "tif", "gif")},
    **{f"exif-{turn}.jpg": turned(turn) for turn in TO_STORED},
}
GREY = {
    **{f"grey.{suffix}": by_pillow("L") for suffix in ("png", "bmp", "tif", "pgm")},
    "grey-alpha.png": by_pillow("LA"),
    "grey-as-rgb.bmp": lambda path, rgb: Image.fromarray(grey(rgb)).convert("RGB").save(path),
    "white-is-zero.tif": by_tifffile(lambda rgb: 255 - grey(rgb), photometric="miniswhite"),
    "12-bit.tif": by_tifffile(twelve_bits),
    "12-bit.png": by_libpng(twelve_bits),
    "10-bit.tif": by_tifffile(lambda rgb: grey(rgb).astype(np.int32) << 2),
    "float-to-255.tif": by_tifffile(lambda rgb: grey(rgb).astype(np.float64)),
}


def write(folder, name, rgb):
    (EXACT | LOSSY | GREY)[name](folder / name, rgb)
    return folder / name
