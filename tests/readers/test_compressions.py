"""The rarer compressions are read, and whatever else is not text is refused."""

import lzma
import random
import struct
import subprocess
import zipfile
import zlib

import pytest
from submitted import Failure

LINES = [f"line {number}" for number in range(300)]
TEXT = "".join(line + "\n" for line in LINES).encode()
SKIPPABLE = b"\x5a*M\x18\3\0\0\0abc"


def piped(*command):
    return subprocess.run(command, input=TEXT, stdout=subprocess.PIPE, check=True).stdout


def raw_snappy(text):
    """One literal, of 128 to 16,383 bytes."""
    size = len(text)
    return bytes([size & 127 | 128, size >> 7, 61 << 2]) + struct.pack("<H", size - 1) + text


def raw_lz4(text):
    extra = len(text) - 15
    return b"\xf0" + b"\xff" * (extra // 255) + bytes([extra % 255]) + text


def hadoop(pack):
    halves = TEXT[:999], TEXT[999:]
    return b"".join(struct.pack(">II", len(half), len(pack(half))) + pack(half) for half in halves)


def snappy_frames():
    def frame(kind, text, body):
        crc = 0xFFFFFFFF
        for byte in text:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        crc ^= 0xFFFFFFFF
        masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
        return struct.pack("<II", kind | len(body) + 4 << 8, masked) + body

    return (b"\xff\6\0\0sNaPpY" + frame(0, TEXT[:999], raw_snappy(TEXT[:999]))
            + frame(1, TEXT[999:], TEXT[999:]))


PACKERS = {
    "long zstd": lambda: piped("zstd", "--long=31"),
    "skippable zstd": lambda: SKIPPABLE + piped("zstd"),
    "legacy lz4": lambda: struct.pack("<II", 0x184C2102, len(raw_lz4(TEXT))) + raw_lz4(TEXT),
    "skippable lz4": lambda: SKIPPABLE + PACKERS["legacy lz4"](),
    **{f"zlib {level}": lambda n=level: zlib.compress(TEXT, n) for level in (0, 1, 3, 6, 9)},
    "lzma": lambda: lzma.compress(TEXT, lzma.FORMAT_ALONE),
    "snappy": snappy_frames,
    "Hadoop's snappy": lambda: hadoop(raw_snappy),
    "Hadoop's lz4": lambda: hadoop(raw_lz4),
}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_it_is_read_whole_or_not_at_all(run, pack):
    data = pack()
    assert run("sc.textFile(name).collect()", name=run.save(data)) == LINES
    with pytest.raises(Failure, match="truncated"):
        run("sc.textFile(name).count()", name=run.save(data[:-9]))


NOISE = random.Random(1).randbytes(400)


@pytest.mark.parametrize("data, suffix, words", [
    (b"\x89LZO\0\r\n" + NOISE, "", "LZO"),
    (b"ORC" + NOISE, "", "an ORC file"),
    (b"\xff\xff\xff\xffx\0\0\0\x10\0\0\0\0\0\n\0\x0c\0\6\0\5\0", "", "Arrow's stream format"),
    (NOISE, ".br", "Brotli"),
    (NOISE, "", "is not text"),
    (zlib.compress(NOISE), "", "is not text"),
    (b"\x89LZO\0\r\n" + NOISE, ".gz", "LZO"),
    (b"\x28\xb5\x2f\xfd\x21\7\0\1\0\0", "", "needs a dictionary"),
], ids=range(8))
def test_what_cannot_be_read_is_named_and_not_called_damaged(run, data, suffix, words):
    with pytest.raises(Failure, match=words) as caught:
        run("sc.textFile(name).count()", name=run.save(data, suffix))
    assert "damaged" not in str(caught.value) and "ignoreCorrupt" not in str(caught.value)


def test_a_zip_of_an_unknown_method_is_not_called_damaged(run):
    with zipfile.ZipFile(run.folder / "method.zip", "w") as archive:
        archive.writestr("a", TEXT)
        archive.filelist[0].compress_type = 9
    data = (run.folder / "method.zip").read_bytes()
    with pytest.raises(Failure, match="cannot read this kind of zip"):
        run("sc.textFile(name).count()", name=run.save(data[:8] + b"\x09" + data[9:]))


@pytest.mark.parametrize("text", [
    b"x^2 + y^2\n", b"x\1y\1z\n", b"ORCHARD\n", b"caf\xe9 \x1b[1m\x08\x07\x0f\n",
    b"a\x1fb\x1e\x04\n"])
def test_text_that_starts_oddly_is_still_text(run, text):
    assert run("sc.textFile(name).collect()", name=run.save(text)) == [
        text[:-1].decode(errors="replace")]
