"""With --master: inputs named by a URL, which Spark lists, splits and reads."""

from typing import Any

from pyspark import remote
from pyspark.jvm import NeedsSpark
from rddfs.runtime.plan import Step
from rddfs.runtime.protocol import Source
from rddfs.runtime.sources import Options


def _read_csv(options: Options) -> Any:
    if options.skip:
        raise NeedsSpark("skip= for a URL")
    rows = remote.call_spark("session", []).read.csv(
        options.path, header=options.header, sep=options.separator or ",", escape='"',
        encoding=options.encoding, multiLine=True, mode="FAILFAST").rdd
    if options.header:
        return rows.map(lambda row: {name: text or "" for name, text in row.asDict().items()})
    return rows.map(lambda row: [text or "" for text in row])


def _read(options: Options) -> Any:
    if options.format == Source.CSV:
        return _read_csv(options)
    if options.encoding != "utf-8":
        raise NeedsSpark("encoding= for a URL")

    context = remote.call_spark("context")
    where = options.path, options.min_partitions
    match options.format:
        case Source.WHOLE_TEXT:
            return context.wholeTextFiles(*where)
        case Source.WHOLE_BYTES:
            return context.binaryFiles(*where)
        case Source.FIXED:
            return context.binaryRecords(options.path, options.record_size)
        case Source.JSON_LINES:
            return context.textFile(*where).filter(lambda line: line.strip())
        case _:
            return context.textFile(*where, options.format == Source.LINES)


def files(options: Options) -> Step:
    """What sources.Files is for local paths."""
    step: Step = _read(options).step
    for each in step.ancestry(lambda step: False):
        each.operator = ""
    return step
