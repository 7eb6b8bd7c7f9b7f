"""textFile and its relatives, against Python's own reading of the same bytes."""

import bz2
import gzip
import lzma
import random
import re
import subprocess
import zlib

import pytest
from submitted import Failure

BOM = b"\xef\xbb\xbf"
BLOCK = 128 << 10
PIECES = [b"\n", b"\r", b"\r\n", b"a", b"word ", b"\0", b"\v", b"\f", BOM,
          *(character.encode() for character in "é\x85\u2028😀")]
BROKEN = [bytes([byte]) for byte in b"\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe1\xed\xf0\xf4\xf5\xff"]


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd]


def lines_of(data):
    return [line.decode(errors="replace") for line in data.removeprefix(BOM).splitlines()]


def spark_partitions(data, partitions):
    size = max(1, len(data) // partitions)
    ends = [0]
    while (len(data) - ends[-1]) / size > 1.1:
        ends.append(ends[-1] + size)
    ends = ends[1:] + [len(data)]

    parts = [[] for _ in ends]
    starts = [0] + [match.end() for match in re.finditer(b"\r\n|\r|\n", data)]
    for start, line in zip(starts, lines_of(data)):
        parts[next(i for i, end in enumerate(ends) if start <= end)].append(line)
    return parts


def read(run, contents, suffix="", **options):
    return run("sc.textFile(name, **options).collect()", name=run.save(contents, suffix),
               options=options)


def test_lines_fall_in_sparks_partitions_at_every_split_position(each_scanner):
    chance = random.Random(1)
    files = [b"".join(chance.choices(PIECES, k=chance.randint(1, 16))) for _ in range(25)]
    for data, name in [(data, each_scanner.save(data)) for data in files]:
        for partitions in {1, 2, 3, len(data) // 3 + 1, len(data)}:
            parts = each_scanner("sc.textFile(name, n).glom().collect()", name=name, n=partitions)
            assert parts == spark_partitions(data, partitions), data


def test_invalid_utf8_is_replaced_as_python_does(each_scanner):
    data = b"".join(random.Random(2).choices(PIECES + BROKEN * 2, k=200_000))
    assert read(each_scanner, data, minPartitions=3) == lines_of(data)


def test_only_ascii_lines_count_bytes_as_characters(each_scanner):
    chance = random.Random(3)
    lines = ["x" * chance.randrange(150) + chance.choice(["", "", "é"]) for _ in range(5000)]
    name = each_scanner.save("\n".join(lines))
    assert each_scanner("sc.textFile(name).map(len).collect()", name=name) == list(map(len, lines))


@pytest.mark.parametrize("middle", [b"\r\n", b"\r", b"\r\r\n", "😀\n".encode()])
def test_block_boundaries_divide_nothing(run, middle):
    for before in [*range(BLOCK - 4, BLOCK + 1), (16 << 10) - 1]:
        for tail in b"", b"y" * 3 * BLOCK:
            data = b"x" * before + middle + tail
            assert read(run, data, minPartitions=1) == lines_of(data)


def test_bytes_are_given_as_they_are(run):
    assert read(run, BOM + b"\xff\r\n\nb", use_unicode=False) == [b"\xff", b"", b"b"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32-be", "gb18030", "utf-8-sig"])
def test_a_named_encoding_is_decoded(run, encoding):
    lines = [f"{number} café €" for number in range(30_000)]
    assert read(run, "\r\n".join(lines).encode(encoding), encoding=encoding) == lines


def test_what_a_named_encoding_cannot_decode_is_replaced(run):
    data = "a\n".encode("utf-16") + b"\x00\xd8b\x00\n\x00c"
    assert read(run, data, encoding="utf-16") == data.decode("utf-16", "replace").splitlines()


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compressed_members_are_read_whatever_the_name(run, compress):
    noise = random.Random(4).randbytes(BLOCK).hex("\n", 20).encode()
    members = [BOM + b"one\ntw", b"", b"o\n" + noise, b"\nlast"]
    name = run.save(b"".join(map(compress, members)))
    assert run("sc.textFile(name, 9).glom().collect()", name=name) == [lines_of(b"".join(members))]
    assert read(run, compress(b"")) == []


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_truncated_damaged_or_extended_archive_is_an_error(run, compress):
    whole = compress(b"".join(b"line %d\n" % number for number in range(500)))
    middle = len(whole) // 2
    cut = [(whole * 2)[:size] for size in (12, middle, len(whole) - 1, len(whole) + 1,
                                           len(whole) + 12, 2 * len(whole) - 1)]
    flipped = whole[:middle] + bytes([whole[middle] ^ 0x10]) + whole[middle + 1:]
    for data in [*cut, flipped, whole + b"trailing text that is long enough\n"]:
        with pytest.raises(Failure, match=r"cannot decompress input\d+"):
            read(run, data)


def test_zeros_may_pad_gzip(run):
    assert read(run, gzip.compress(b"a\n") + bytes(512)) == ["a"]


def test_gzip_headers_may_span_blocks(run):
    def member(text):
        plain = gzip.compress(text)
        header = plain[:3] + b"\x1e" + plain[4:10] + b"\6\0BC\2\0ab" + b"name\0comment\0"
        return header + (zlib.crc32(header) & 0xffff).to_bytes(2, "little") + plain[10:]

    for gap in range(35):
        first = member(b"a\n")
        assert read(run, first.ljust(BLOCK - gap, b"\0") + member(b"b\n")) == ["a", "b"]


def test_text_may_begin_like_an_archive_but_not_be_named_like_one(run):
    assert read(run, "BZh9 is a prefix\n") == ["BZh9 is a prefix"]
    with pytest.raises(Failure, match=r"input\d+.gz does not start as gzip"):
        read(run, "text\n", ".gz")


@pytest.mark.parametrize("call", ["textFile(name)", "csvFile(name, header=False)",
                                  "wholeTextFiles(name)"])
def test_a_record_past_the_limit_is_refused(run, call):
    bomb = gzip.compress(b"a\n" * 100) + gzip.compress(bytes(1 << 20)) * 10_000
    with pytest.raises(Failure, match="limit of 256 MiB"):
        run(f"sc.{call}.count()", name=run.save(bomb))


@pytest.mark.parametrize("call", ["textFile", "csvFile"])
def test_a_huge_file_without_line_ends_is_refused(run, call):
    name = run.save("first\n")
    with open(run.folder / name, "ab") as file:
        file.truncate(1 << 36)
    with pytest.raises(Failure, match=rf"limit of 256 MiB\n  in {name}, line 2: \\x00"):
        run(f"sc.{call}(name).first()", name=name)


def test_records_of_several_lines_are_whole_at_every_split_position(run):
    records = ["preamble", "1 a\n  at x\n\n  at y", "2 b", "3 c\n  at z"]
    name = run.save("\n".join(records))
    for partitions in 1, 2, 5, 100:
        assert run(r"sc.textFile(name, n, record_start=r'\d').collect()", name=name,
                   n=partitions) == records


def test_json_lines_skip_blank_lines_and_a_mark(run):
    name = run.save(BOM + b'{"a": 1}\r\n\r\n \t\n [2]\n"\xc3\xa9"')
    assert run("sc.jsonFile(name).collect()", name=name) == [{"a": 1}, [2], "é"]


@pytest.mark.parametrize("line, message", [(b"{oops", "line 902: {oops"),
                                           (b'"\xe9"', r'(?s)encoding=.*line 902: "\\xe9"')])
def test_a_bad_json_line_is_named(run, line, message):
    with pytest.raises(Failure, match=message):
        run("sc.jsonFile(name).count()", name=run.save(b"1\n" * 900 + b"\n" + line + b"\n2\n"))


def test_whole_files_come_with_their_urls(run):
    packed = gzip.compress(b"a\r\nb\xff")
    names = [run.save(packed), run.save(b"")]
    urls = [f"file:{run.folder / name}" for name in names]
    assert run("sc.wholeTextFiles(path).collect()", path=",".join(names)) == [
        (urls[0], "a\r\nb\ufffd"), (urls[1], "")]
    assert run("sc.binaryFiles(name).collect()", name=names[0]) == [(urls[0], packed)]


def test_fixed_records_must_fill_their_file(run):
    data = random.Random(5).randbytes(7 * 30_000)
    name = run.save(data)
    assert run("sc.binaryRecords(name, 7).collect()", name=name) == [
        data[at:at + 7] for at in range(0, len(data), 7)]
    with pytest.raises(Failure, match="no multiple of recordLength=11"):
        run("sc.binaryRecords(name, 11).collect()", name=name)
