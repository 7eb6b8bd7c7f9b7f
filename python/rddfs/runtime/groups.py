"""Shows the engine's groups, which may be larger than memory, to Python."""

from typing import Any

from pyspark.resultiterable import ResultIterable, Values


def wrap(group: Values[Any]) -> ResultIterable[Any]:
    return ResultIterable(group)
