"""Texts and recordings that a failed transfer has damaged."""

import io
import wave

import pytest

from tasks.builder.files.downloads import check_download
from tasks.common.processes.sandbox import UnparsableError


def recording():
    with wave.open(data := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    return data.getvalue()


@pytest.mark.parametrize(
    ("ending", "data", "damage"),
    [
        (".wav", recording(), None),
        (".wav", b"RIFF\xff\xff\xff\xff" + recording()[8:], None),
        (".wav", recording()[:4000], "cut short"),
        (".mp3", b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (".txt", "Letter\n".encode("utf-32") * 2000, None),
        (".txt", b"x" * ((1 << 20) - 100) + bytes(4096), "block of zeros"),
    ],
    ids=["sound", "streamed", "cut", "error page", "wide text", "zeroed"],
)
def test_a_damaged_download_is_named(tmp_path, ending, data, damage):
    (tmp_path / "file").write_bytes(data)
    found = None
    with (tmp_path / "file").open("rb") as file:
        try:
            check_download(file, ending)
        except UnparsableError as error:
            found = str(error)
    assert damage in found if damage else found is None
