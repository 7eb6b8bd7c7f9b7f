"""With --master: inputs named by a URL, which Spark lists, splits and reads."""

from typing import Any

from pyspark import remote
from pyspark.jvm import NeedsSpark
from rddfs.base.protocol import Source
from rddfs.graph.plan import Step
from rddfs.graph.sources import Options


def _read_csv(options: Options) -> Any:
    rows = remote.call_spark("session", []).read.csv(
        options.path, header=options.header, sep=options.separator or ",", escape='"',
        encoding=options.encoding, multiLine=True, mode="FAILFAST").rdd
    if options.header:
        return rows.map(lambda row: {name: text or "" for name, text in row.asDict().items()})
    return rows.map(lambda row: [text or "" for text in row])


def _read_parquet(options: Options) -> Any:
    if options.with_path:
        raise NeedsSpark("with_path= for a URL")
    table = remote.call_spark("session", []).read.parquet(options.path)
    rows = table.select(*options.names).rdd if options.names else table.rdd
    return rows.map(lambda row: row.asDict(recursive=True))


def _refuse_local_options(options: Options) -> None:
    given = {
        "skip=": options.skip, "names=": options.names, "quote=": options.quote is not None,
        "escape=": options.escape, "comment=": options.comment, "with_path=": options.with_path,
        "lineSep=": options.line_separator, "on_bad_lines=": options.skip_bad_lines,
        "live=": options.live, "multiLine=": options.format == Source.JSON_VALUES}
    for option, value in given.items():
        if value:
            raise NeedsSpark(f"{option} for a URL")


def _read(options: Options) -> Any:
    if options.format == Source.PARQUET:
        return _read_parquet(options)
    _refuse_local_options(options)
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
    remote.watch_input(options.path)
    step: Step = _read(options).step
    for each in step.ancestry(lambda step: False):
        each.operator = ""
    return step
