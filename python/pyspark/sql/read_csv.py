"""spark.read.csv, by Spark's rules. sc.csvFile has Python's, and is both faster and stricter."""

import collections
import decimal
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyspark.rdd import RDD
from pyspark.sql import times, values
from pyspark.sql.schema import BY_NAME, DataType, DecimalType, StructField, StructType
from pyspark.sql.stub import Options
from pyspark.sql.types import make_row
from rddfs.base.protocol import ActionParts
from rddfs.graph import actions, steps

OPTIONS = {"sep", "delimiter", "header", "inferschema", "quote", "escape", "comment", "nullvalue",
           "mode", "multiline", "encoding", "charset", "dateformat", "timestampformat",
           "ignoreleadingwhitespace", "ignoretrailingwhitespace", "columnnameofcorruptrecord"}

_INTEGER = re.compile(r"[+-]?\d+", re.ASCII)
_FLOAT = re.compile(r"\s*([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?=[dDfF]?\s*$)|Infinity|NaN)"
                    r"|-?Inf$)(?:(?<=[\d.])[dDfF])?\s*", re.ASCII)
_BY_WIDTH = "void", "integer", "long", "decimal", "double"

Cells = list[str | None]


class _Syntax:
    def __init__(self, options: Options) -> None:
        self._separator, self._quote = options.separator(), options.text("quote", '"')
        self._comment, self._null = options.text("comment"), options.text("nullValue")
        self._trims_start = options.flag("ignoreLeadingWhiteSpace")
        self._trims_end = options.flag("ignoreTrailingWhiteSpace")
        if not self._separator or len(self._quote) > 1:
            raise ValueError("sep cannot be empty, and quote cannot be more than one character")

        sep, quote = re.escape(self._separator), re.escape(self._quote or "\0")
        escape = re.escape(options.text("escape", "\\") or "\0")
        end = rf"(?:{sep}|\r?\n|\Z)"
        self._escaped = re.compile(f"{escape}([{quote}{escape}])")
        self._field = re.compile(
            rf"{' *' * self._trims_start}(?:{quote}((?:{escape}[{quote}{escape}]|[^{quote}])*+)"
            rf"(?:{quote}[ ]*(?={end})|\Z|({quote}(?:(?!{end}).)*))|((?:(?!{end}).)*))({end})",
            re.DOTALL)

    def has_row(self, line: str) -> bool:
        return bool(line.strip(" ")) and not (self._comment and line.startswith(self._comment))

    def _plain(self, text: str) -> str | None:
        text = text.lstrip() if self._trims_start else text
        text = text.rstrip() if self._trims_end else text
        return None if text in ("", self._null) else text

    def _row_at(self, text: str, at: int) -> tuple[Cells, int]:
        cells: Cells = []
        for match in self._field.finditer(text, at):
            quoted, stray, plain, end = match.groups()
            if quoted is None:
                cells.append(self._plain(plain))
            else:
                quoted = self._escaped.sub(r"\1", quoted)

                # After a stray quote, Spark takes all up to the next separator as it is.
                cell = self._quote + quoted + stray if stray else quoted
                cells.append(None if cell == self._null else cell)
            if end != self._separator:
                break
        return cells, match.end()

    def split(self, line: str) -> Cells:
        if self._quote and self._quote in line:
            return self._row_at(line, 0)[0]
        return list(map(self._plain, line.split(self._separator)))

    def rows_of(self, text: str) -> Iterator[str]:
        """Of a whole file, where a quoted field may span lines."""
        at = 0
        while at < len(text):
            end = text.find("\n", at) + 1 or len(text)
            if self.has_row(text[at:end].rstrip("\r\n")):
                end = self._row_at(text, at)[1]
                yield text[at:end].removesuffix("\n").removesuffix("\r")
            at = end


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    if not (match := pattern.fullmatch(text)):
        raise ValueError(text)
    return match


def _parser(kind: DataType, options: Options) -> Callable[[str], Any]:
    """It raises ValueError, KeyError or ArithmeticError for text of another type."""
    name = kind.typeName()
    if name in values.INTEGER_BITS:
        bits = values.INTEGER_BITS[name]
        return lambda text: values.fit_integer(int(_matched(_INTEGER, text)[0]), bits)
    if name in ("double", "float"):
        narrow = values.float_of_width(name)
        return lambda text: narrow(float(_matched(_FLOAT, text)[1]))
    if isinstance(kind, DecimalType):
        fit = values.decimal_fitter(kind)
        return lambda text: fit(decimal.Decimal(text.replace(",", "")))
    if name == "boolean":
        return lambda text: {"true": True, "false": False}[text.lower()]
    if name in ("date", "timestamp", "timestamp_ntz"):
        return times.date_parser(options) if name == "date" else times.timestamp_parser(options)
    if name not in ("string", "char", "varchar"):
        raise TypeError(f"a CSV file cannot have a column of {kind.simpleString()}")
    return str


def _widen(one: str, other: str) -> str:
    """Types are their names here, and a decimal's has its digits."""
    names = [name.partition(" ")[0] for name in (one, other)]
    if one == other or "void" in names:
        return other if one == "void" else one
    if set(names) == {"date", "timestamp"}:
        return "timestamp"
    if not set(names) <= set(_BY_WIDTH):
        return "string"
    if (widest := max(names, key=_BY_WIDTH.index)) != "decimal":
        return widest
    digits = {"integer": "10", "long": "20"}
    return f"decimal {max(int(digits.get(name, name.partition(' ')[2])) for name in (one, other))}"


def _guesser(options: Options) -> Callable[[str], str]:
    parsers = [(name, _parser(BY_NAME[name], options))
               for name in ("integer", "long", "double", "date", "timestamp", "boolean")]
    is_day = re.compile(".*" if options.text("dateFormat") else r"\d{4}-\d\d-\d\d").fullmatch

    def guess(text: str) -> str:
        for name, parse in parsers:
            if name == "double" and _INTEGER.fullmatch(text) and len(text.lstrip("+-0")) <= 38:
                return f"decimal {len(text.lstrip('+-0'))}"
            try:
                if name != "date" or is_day(text):
                    parse(text)
                    return name
            except (ValueError, KeyError):
                pass
        return "string"

    return guess


def _infer(rows: RDD[Cells], width: int, options: Options) -> list[DataType]:
    guess = _guesser(options)

    def survey(some: Iterable[Cells]) -> list[list[str]]:
        names = ["void"] * width
        for cells in some:
            for index, cell in enumerate(cells[:width]):
                if cell is not None and names[index] != "string":
                    names[index] = _widen(names[index], guess(cell))
        return [names]

    surveys = rows.mapPartitions(survey).collect()
    found = [functools.reduce(_widen, names) for names in zip(*surveys)]
    return [DecimalType(int(name.split()[1])) if " " in name
            else BY_NAME["string" if name == "void" else name] for name in found]


def _column_names(header: Cells) -> list[str]:
    counts = collections.Counter(cell.lower() for cell in header if cell)
    return [f"_c{index}" if not cell else f"{cell}{index}" if counts[cell.lower()] > 1 else cell
            for index, cell in enumerate(header)]


def _without_headers(lines: RDD[tuple[str, str]]) -> RDD[tuple[str, str]]:
    """Each file's first line is in the first of its partitions that has any."""
    with actions.Action(steps.limit(lines.step, 1), ActionParts.PARTITIONS) as action:
        firsts = [(index, first[0][0]) for index, first in enumerate(action) if first]
    starts = {index for (index, path), before in zip(firsts, [(0, "\0"), *firsts])
              if path != before[1]}
    return lines.mapPartitionsWithIndex(
        lambda index, pairs: itertools.islice(pairs, int(index in starts), None))


def _row_reader(schema: StructType, syntax: _Syntax,
                options: Options) -> Callable[[str], list[Any]]:
    names, mode = schema.names, options.mode()
    corrupt = options.text("columnNameOfCorruptRecord", "_corrupt_record")
    parsers = [_parser(field.dataType, options) for field in schema if field.name != corrupt]
    place = names.index(corrupt) if corrupt in names else None

    def read(line: str) -> list[Any]:
        cells = syntax.split(line)
        row: list[Any] = [None] * len(parsers)
        is_sound = len(cells) == len(parsers)
        for index, (parse, cell) in enumerate(zip(parsers, cells)):
            try:
                row[index] = cell if cell is None else parse(cell)
            except (ValueError, KeyError, ArithmeticError):
                is_sound = False

        if not is_sound and mode == "FAILFAST":
            raise ValueError(f"a row does not fit the schema, and mode is FAILFAST: {line:.200}")
        if place is not None:
            row.insert(place, None if is_sound else line)
        return [make_row(names, tuple(row))] if is_sound or mode == "PERMISSIVE" else []

    return read


def read(texts: RDD[tuple[str, str]], schema: StructType | None,
         options: Options) -> tuple[RDD[Any], StructType]:
    """From pairs of a file's path and one of its lines, or with multiLine all of its text."""
    syntax, has_header = _Syntax(options), options.flag("header")
    if options.flag("multiLine"):
        lines = texts.values().flatMap(syntax.rows_of)
        data = texts.values().flatMap(
            lambda text: itertools.islice(syntax.rows_of(text), int(has_header), None))
    else:
        pairs = texts.filter(lambda pair: syntax.has_row(pair[1]))
        lines, data = pairs.values(), (_without_headers(pairs) if has_header else pairs).values()

    if schema is None:
        first = "".join(lines.take(1))
        header = syntax.split(first) if first else []
        names = _column_names(header if has_header else [None] * len(header))
        kinds = [BY_NAME["string"]] * len(names)
        if options.flag("inferSchema") and names:
            rows = lines.filter(lambda line: not has_header or line != first).map(syntax.split)
            kinds = _infer(rows, len(names), options)
        schema = StructType(list(map(StructField, names, kinds)))
    return data.flatMap(_row_reader(schema, syntax, options)), schema
