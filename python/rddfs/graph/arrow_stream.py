"""A step's records as a table in the driver, for DuckDB, Polars, pandas and pyarrow."""

from typing import Any

from rddfs.base.protocol import ActionParts
from rddfs.graph import actions, steps
from rddfs.graph.plan import Step
from rddfs.tables import arrow


def table_of(step: Step, heading: object = None) -> Any:
    """An object with Arrow's stream interface. A heading is as in tables/declared.py."""
    arrow.require("an RDD as a table")
    from rddfs.tables import declared, table_stream

    with actions.Action(steps.columns(step), ActionParts.PARTITIONS) as action:
        return table_stream.TableStream(action.records(), declared.types_in(heading))
