"""Fonts, clip art and photographs for the generated pictures, from Debian's packages and scikit-image's samples."""

from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

from distrec.synth.stock import FONT_PX, Stock, fitted, lettering

PACKAGES = (
    "tuxpaint-stamps-default openclipart-png mate-backgrounds plasma-workspace-wallpapers fonts-noto-color-emoji "
    "fonts-font-awesome fonts-materialdesignicons-webfont fonts-dejavu-core fonts-liberation fonts-freefont-ttf "
    "fonts-urw-base35"
)
SHARE = Path("/usr/share")
SAMPLES = (
    "astronaut brick camera chelsea coffee coins grass gravel hubble_deep_field immunohistochemistry page rocket text"
)
WALLPAPERS = "Autumn BytheWater ColdRipple ColorfulCups EveningGlow FallenLeaf Grey Kite OneStandsOut Path summer_1am"
ICON_FONTS = (
    ("font-awesome/fontawesome-webfont.ttf", 0xF000, 0xF2E0),
    ("materialdesignicons-webfont/*.ttf", 0xF001, 0xF650),
)
EMOJI = ((0x1F330, 0x1F393), (0x1F3A0, 0x1F3F0), (0x1F400, 0x1F4FC), (0x1F500, 0x1F53D), (0x1F680, 0x1F6C5))
EMOJI_PX = 109  # the only size that the font has
PHOTOGRAPH_PX = 1400
LARGEST_FILE = 300_000  # bytes; some clip art is huge


class DebianStock(Stock):
    """Needs ``apt install`` of PACKAGES."""

    def __init__(self) -> None:
        fonts = [
            path
            for folder in ("liberation", "freefont", "dejavu", "urw-base35")
            for path in _files(f"fonts/*/{folder}/*.?tf")
        ]
        self.fonts = [path for path in fonts if not any(word in path.name for word in ("Symbol", "D05", "Math"))]
        self.stamps = _files("tuxpaint/stamps/**/*.png")
        self.clip_art = [path for path in _files("openclipart/png/**/*.png") if path.stat().st_size < LARGEST_FILE]
        walls = [_files(f"wallpapers/{name}/contents/images/*")[0] for name in WALLPAPERS.split()]
        self.photographs = [*SAMPLES.split(), *2 * ["motorcycle"], *walls, *_files("backgrounds/mate/nature/*.jpg")]

    def font(self, rng):
        return _font(self.fonts[rng.integers(len(self.fonts))])

    def emblem(self, rng):
        if rng.random() < 0.2:
            return super().emblem(rng)
        while True:
            pattern, first, last = ICON_FONTS[rng.integers(2)]
            mask = lettering(chr(rng.integers(first, last)), _font(_files(f"fonts/truetype/{pattern}")[0]))
            if min(mask.shape) > 25 and mask.mean() > 0.1:
                return _cropped(mask, mask)

    def illustration(self, rng):
        while True:
            kind = rng.random()
            if kind < 0.2:
                picture = _emoji(int(rng.integers(*EMOJI[rng.integers(len(EMOJI))])))
            else:
                paths = self.stamps if kind < 0.7 else self.clip_art
                picture = _cut_out(paths[rng.integers(len(paths))])
            if picture is not None and picture[..., 3].any():
                picture = _cropped(picture, picture[..., 3]) / np.array([1, 1, 1, 255], np.float32)
                if min(picture.shape[:2]) > 30 and picture[..., 3].mean() > 0.2:
                    return picture

    def photograph(self, rng, width, height):
        picture = _photograph(self.photographs[rng.integers(len(self.photographs))])
        picture = np.rot90(picture, rng.integers(4))[:, :: rng.choice([-1, 1])]
        most = min(picture.shape[1] / width, picture.shape[0] / height)
        zoom = np.exp(rng.uniform(np.log(min(0.7, most)), np.log(most)))
        columns, rows = max(int(width * zoom), 1), max(int(height * zoom), 1)
        left, top = rng.integers(picture.shape[1] - columns + 1), rng.integers(picture.shape[0] - rows + 1)
        part = fitted(np.ascontiguousarray(picture[top : top + rows, left : left + columns]), width, height)
        return part[..., rng.permutation(3) if rng.random() < 0.4 else slice(None)].astype(np.float32)


@cache
def _files(pattern):
    if not (paths := sorted(path for path in SHARE.glob(pattern) if path.is_file())):
        raise SystemExit(f"{SHARE / pattern} is missing: apt install {PACKAGES}")
    return paths


@cache
def _font(path, size=FONT_PX):
    return ImageFont.truetype(path, size)


def _emoji(code):
    canvas = Image.new("RGBA", (140, 132))
    font = _font(_files("fonts/truetype/noto/NotoColorEmoji.ttf")[0], EMOJI_PX)
    ImageDraw.Draw(canvas).text((0, 0), chr(code), font=font, embedded_color=True)
    return np.asarray(canvas)


@lru_cache(maxsize=256)
def _cut_out(path):
    if np.prod(np.frombuffer(path.read_bytes()[16:24], ">u4").astype(float)) > 2e6:  # the header's width and height
        return None
    picture = Image.open(path).convert("RGBA")
    picture.thumbnail((320, 320))
    return np.asarray(picture)


@cache
def _photograph(source):
    if source == "motorcycle":
        return skimage.data.stereo_motorcycle()[0]
    picture = Image.fromarray(getattr(skimage.data, source)()) if isinstance(source, str) else Image.open(source)
    picture.thumbnail((PHOTOGRAPH_PX, PHOTOGRAPH_PX))
    return np.asarray(picture.convert("RGB"))


def _cropped(picture, alpha):
    left, top, width, height = cv2.boundingRect((alpha > 0).view(np.uint8))
    return picture[top : top + height, left : left + width]
