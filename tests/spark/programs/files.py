import gzip
import os
import pathlib

from _report import show, show_failure, show_parts
from pyspark import SparkFiles
from pyspark.sql import SparkSession


def write(name, content):
    path = pathlib.Path(name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


def by_name(files):
    return sorted((name[:6], os.path.basename(name), content) for name, content in files.collect())


ten = write("ten.txt", b"".join(b"line %04d\n" % number for number in range(10)))
for least in 1, 2, 3, 4, 7:
    show(f"splits for {least}", sc.textFile(ten, least).glom().map(len).collect())
ends = write("ends.txt", b"\xef\xbb\xbfa\r\nb\rc\n\nd\x0be\xc3\xa9")
show("line ends", sc.textFile(ends).collect())
show("as bytes", sc.textFile(ends, use_unicode=False).collect())
show("a list, and a URL", sc.textFile(f"{ends},file://{ten},{ends}").count())
show_parts("gzip", sc.textFile(write("packed.gz", gzip.compress(b"a\nb\n")), 4))
show_failure("a missing file", sc.textFile(ten + ".missing").count)

folder = os.path.dirname(write("folder/a.txt", b"1\n2\n"))
write("folder/b.txt", b"3\n")
write("folder/_hidden", b"4\n")
show("a folder", sorted(sc.textFile(folder).collect()))
show("wholeTextFiles", by_name(sc.wholeTextFiles(folder)))
show("binaryFiles", by_name(sc.binaryFiles(folder + "/*.txt")))
show("binaryRecords", sc.binaryRecords(ten, 50).map(lambda record: record[:9]).collect())
show("read.text", SparkSession.builder.getOrCreate().read.text(ends).rdd.collect())

sc.addFile(ten)
show("addFile", sc.range(2).map(lambda n: open(SparkFiles.get("ten.txt")).readline()).collect())
show("its folder", sc.range(1).map(
    lambda n: "ten.txt" in os.listdir(SparkFiles.getRootDirectory())).collect())

records = sc.parallelize(["é", b"bytes", ("a", 1), None, 2.5], 2)
records.saveAsTextFile(os.path.abspath("saved"))
show("saveAsTextFile", [(path.name, path.read_text())
                        for path in sorted(pathlib.Path("saved").glob("[!.]*"))])
show_failure("an existing folder", lambda: records.saveAsTextFile(os.path.abspath("saved")))
records.saveAsTextFile(os.path.abspath("packed"), "org.apache.hadoop.io.compress.GzipCodec")
show("a codec", gzip.decompress(pathlib.Path("packed/part-00001.gz").read_bytes()))
