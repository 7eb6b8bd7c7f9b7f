"""Archives, files packed more than once, and files that are not text."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from submitted import Failure

LITTER = {"__MACOSX/d/._a.log": b"\0\5\x16\7", "d/._a.log": b"\0\5\x16\7",
          "d/.DS_Store": b"\0\0\0\1", "d/Thumbs.db": b"\xd0\xcf", "d/_SUCCESS": b"x"}


def tar(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        folder = tarfile.TarInfo("d")
        folder.type = tarfile.DIRTYPE
        archive.addfile(folder)
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return data.getvalue()


def zip_of(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


PACKERS = {
    "tar": tar, "zip": lambda members: zip_of({"d/": b"", **members}),
    "tar.gz": lambda members: gzip.compress(tar(members)),
    "tar.xz": lambda members: lzma.compress(tar(members)),
    "zip.gz": lambda members: gzip.compress(zip_of(members)),
}
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


@each_packer
def test_each_member_is_read_as_a_file(run, pack):
    name = run.save(pack({"d/a.csv": b"k,n\npen,1", **LITTER, "d/empty": b"",
                          "é.csv.gz": gzip.compress(b"\xef\xbb\xbfn;k\r\n2;ink\r\n")}))
    a, b = (f"{run.folder / name}/{member}" for member in ("d/a.csv", "é.csv.gz"))

    assert run("sc.textFile(name).collect()", name=name) == ["k,n", "pen,1", "n;k", "2;ink"]
    assert run("sc.csvFile(name, with_path=True).collect()", name=name) == [
        (a, {"k": "pen", "n": "1"}), (b, {"k": "ink", "n": "2"})]
    assert run("sc.wholeTextFiles(name).first()", name=name) == (f"file:{a}", "k,n\npen,1")


@each_packer
def test_an_error_names_the_member_and_its_line(run, pack):
    name = run.save(pack({"a": b"1\n2", "b": b"", "c": b"3\nfour\n", "d/e": b"5\n"}))
    with pytest.raises(Failure, match=f"{name}/c, line 2: four"):
        run("sc.textFile(name).map(int).sum()", name=name)


@each_packer
def test_a_truncated_archive_is_an_error(run, pack):
    data = pack({"a": b"".join(b"%d\n" % number for number in range(20_000))})
    with pytest.raises(Failure, match="truncated.*ignoreCorruptFiles"):
        run("sc.textFile(name).count()", name=run.save(data[:len(data) // 2]))


@pytest.mark.parametrize("data, lines", [
    (gzip.compress(gzip.compress(b"a\nb\n")), ["a", "b"]),
    (bz2.compress(gzip.compress(lzma.compress(b"a\nb\n"))), ["a", "b"]),
    (zip_of({"x.zip": zip_of({"a": b"a"}), "y.tgz": gzip.compress(tar({"b": b"b"}))}), ["a", "b"]),
    (tar({"a": b"a"}) + tar({"b": b"b"}), ["a", "b"]),
    (zip_of({}), []),
], ids=range(5))
def test_layers_are_undone(run, data, lines):
    assert run("sc.textFile(name).collect()", name=run.save(data)) == lines


def test_too_many_layers_are_refused(run):
    data = b"text"
    for _ in range(9):
        data = gzip.compress(data)
    with pytest.raises(Failure, match="more than 8 times"):
        run("sc.textFile(name).collect()", name=run.save(data))


@pytest.mark.parametrize("data, message", [
    (zip_of({"[Content_Types].xml": b"<x/>", "xl/workbook.xml": b"<x/>"}), "Excel.*save it as CSV"),
    (zip_of({"mimetype": b"application/vnd.oasis", "content.xml": b""}), "save it as CSV"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "Excel.*save it as CSV"),
    (b"PAR1\x15\4\n\x15", "sc.parquetFile"),
    (bytes(4096) + b"1\n", "NULs"),
    *(("12\n34\n".encode(codec), "encoding=")
      for codec in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")),
], ids=range(10))
def test_what_is_not_text_is_named(run, data, message):
    for name in run.save(data), run.save(gzip.compress(data)):
        for reader in "textFile", "csvFile", "jsonFile":
            with pytest.raises(Failure, match=f"{name}.*{message}"):
                run(f"sc.{reader}(name).collect()", name=name)
