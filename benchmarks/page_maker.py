"""Makes pages like a newspaper's: kerned text and fonts in Flate streams, and JPEG photographs."""

import io
import random
import zlib

from PIL import Image, ImageChops

from tasks.newspapers.packaging.sip.placeholder import pdf_of, stream_object

SMALLEST_BYTES, LARGEST_BYTES = 200_000, 2_400_000
# Seven columns of 8-point type, which is about 5,000 words.
_COLUMNS, _LINES_A_COLUMN = 7, 120
_FONTS, _FONT_BYTES = 6, 30_000
_LETTERS = "eeeeeeeeeeeettttttttaaaaaaaaooooooiiiiiinnnnnnssssssrrrrrhhhhhddddllluuccmmwfgypbvk"
_PICTURE_SIZES = ((1400, 950), (1000, 700), (640, 480), (300, 400))


class PageMaker:
    """Pages share their pictures and fonts, which are slow to make. Each has a folio line of its own."""

    def __init__(self) -> None:
        chance = random.Random(0)
        self._texts = [_flate("", _text(chance)) for _ in range(8)]
        self._fonts = [_flate(f"/Length1 {_FONT_BYTES}", _font(chance)) for _ in range(_FONTS)]
        self._pictures = [_picture(chance, size) for size in _PICTURE_SIZES]

    def page(self, number: int) -> bytes:
        """Return a page whose size is drawn evenly from the range."""
        chance = random.Random(number)
        text = chance.choice(self._texts)
        room = chance.randint(SMALLEST_BYTES, LARGEST_BYTES) - len(text) - sum(map(len, self._fonts))
        pictures = []
        for picture in self._pictures:
            count, room = divmod(room, len(picture))
            pictures += [picture] * count
        # Objects 4 and 5 are the page's content, and the fonts and pictures follow them.
        fonts = " ".join(
            f"/T{index} << /Type /Font /Subtype /TrueType /BaseFont /News{index} "
            f"/FontDescriptor << /Type /FontDescriptor /FontFile2 {6 + index} 0 R >> >>"
            for index in range(_FONTS)
        )
        images = " ".join(f"/I{index} {6 + _FONTS + index} 0 R" for index in range(len(pictures)))
        drawing = [f"BT /T0 9 Tf 40 1170 Td (Page {number}) Tj ET"]
        drawing += [f"q 200 0 0 140 40 {140 * index} cm /I{index} Do Q" for index in range(len(pictures))]
        resources = f"/Resources << /Font << {fonts} >> /XObject << {images} >> >>"
        page = f"/MediaBox [0 0 842 1191] {resources} /Contents [4 0 R 5 0 R]"
        return pdf_of(page, [_flate("", "\n".join(drawing).encode()), text, *self._fonts, *pictures])


def _flate(entries: str, data: bytes) -> bytes:
    return stream_object(f"{entries} /Filter /FlateDecode", zlib.compress(data))


def _text(chance: random.Random) -> bytes:
    """Return justified columns as layout programs write them: each line placed, spaced and kerned."""
    words = ["".join(chance.choices(_LETTERS, k=chance.randint(2, 9))) for _ in range(2000)]
    lines = []
    for column in range(_COLUMNS):
        for row in range(_LINES_A_COLUMN):
            line = " ".join(chance.choices(words, k=6))
            runs = (f"({line[at : at + 3]}){chance.randint(-250, 250) / 10}" for at in range(0, len(line), 3))
            lines.append(
                f"BT /T{chance.randrange(_FONTS)} 1 Tf {chance.uniform(-0.02, 0.02):.3f} Tc "
                f"{chance.uniform(-0.1, 0.2):.3f} Tw 8 0 0 8 {30 + 112 * column} {1150 - 9.3 * row:.1f} Tm "
                f"[{''.join(runs)}( )]TJ ET"
            )
    return "\n".join(lines).encode()


def _font(chance: random.Random) -> bytes:
    """Return bytes that compress to about two thirds, as a font's outlines do. No check reads them."""
    return bytes(min(255, int(chance.expovariate(1 / 14))) for _ in range(_FONT_BYTES))


def _picture(chance: random.Random, size: tuple[int, int]) -> bytes:
    """Return a colour JPEG with detail at every scale, and so about two bits a pixel, like a photograph."""
    picture = Image.new("RGB", size, "grey")
    for scale, weight in ((64, 0.9), (16, 0.3), (4, 0.2), (1, 0.08)):
        coarse = (size[0] // scale, size[1] // scale)
        noise = Image.frombytes("RGB", coarse, chance.randbytes(coarse[0] * coarse[1] * 3))
        picture = ImageChops.blend(picture, noise.resize(size, Image.Resampling.BICUBIC), weight)
    saved = io.BytesIO()
    picture.save(saved, "JPEG", quality=88)
    entries = f"/Subtype /Image /Width {size[0]} /Height {size[1]} /ColorSpace /DeviceRGB /BitsPerComponent 8"
    return stream_object(f"{entries} /Filter /DCTDecode", saved.getvalue())
