"""The tables and columns that a query names, by DuckDB's own parser."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_WORD = re.compile(rb'"((?:[^"]|"")*)"|[\w\x80-\xff]+|.', re.DOTALL)
_BEFORE_TABLES = {"from", "join", "pivot", "unpivot", "pivot_wider", "pivot_longer"}


class Names(NamedTuple):
    tables: list[tuple[str, ...]]  # each as its parts between dots; none is in single quotes
    columns: frozenset[str] | None  # more than those that it reads, in lower case; None for all
    are_sure: bool  # otherwise some of the tables may be other things, or the query's own


def _walk(node: Any, hidden: frozenset[str]) -> Iterator[tuple[dict[str, Any], frozenset[str]]]:
    """Each node of the tree, with the names that WITH has taken there."""
    if isinstance(node, dict):
        for entry in node.get("cte_map", {}).get("map", ()):
            yield from _walk(entry["value"], hidden)
            hidden |= {entry["key"].lower()}
        if "cte_name" in node:
            hidden |= {node["cte_name"].lower()}
        yield node, hidden
        node = [child for key, child in node.items() if key != "cte_map"]
    for child in node if isinstance(node, list) else ():
        yield from _walk(child, hidden)


def _reads_unnamed_columns(node: dict[str, Any]) -> bool:
    return (node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or "column_name_alias" in node
            or node.get("ref_type") == "NATURAL" or node.get("type") in ("PIVOT", "SHOW_REF"))


def _from_tree(tree: Any, text: bytes) -> Names:
    columns: set[str] = set()
    tables, rows, reads_all = [], set(), False
    for node, hidden in _walk(tree, frozenset()):
        reads_all |= _reads_unnamed_columns(node)
        if node.get("class") == "COLUMN_REF":
            rows.add(node["column_names"][-1].lower())
        if node.get("class") == "FUNCTION":  # url.lower() is lower(url)
            columns.update(node.get(key, "") for key in ("schema", "catalog"))
        columns.update(node.get("column_names", ()), node.get("using_columns", ()))
        if node.get("type") != "BASE_TABLE":
            continue

        parts = tuple(node[key] for key in ("catalog_name", "schema_name", "table_name")
                      if key in node)
        is_file = text.startswith(b"'", node.get("query_location", len(text)))
        if not is_file and ".".join(parts).lower() not in hidden:
            tables.append((parts, node.get("alias", parts[-1]).lower()))

    reads_all |= any(alias in rows for _, alias in tables)  # which stands for a whole row
    return Names(list(dict.fromkeys(parts for parts, _ in tables)),
                 None if reads_all else frozenset(map(str.lower, columns)), True)


def _from_tokens(offsets: list[int], text: bytes) -> Names:
    matches = [match for offset in offsets if (match := _WORD.match(text, offset))]
    words = [(match[1].replace(b'""', b'"') if match[1] else match[0]).decode(errors="replace")
             for match in matches]
    tables = [(word,) for before, word in zip(words, words[1:])
              if before.lower() in _BEFORE_TABLES or before == ","]
    return Names(list(dict.fromkeys(tables)), None, False)


def of_query(duckdb: Any, query: str) -> Names:
    """DuckDB gives a tree only for SELECT, and so not for PIVOT or CREATE MACRO."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.extract_statements(query)  # whose error shows the place
        text = query.replace("'", "''")  # as a parameter it would have DuckDB import pandas
        tree = json.loads(connection.execute(
            f"select json_serialize_sql('{text}', skip_null := true, skip_empty := true)"
        ).fetchone()[0])
    if tree["error"]:
        return _from_tokens([offset for offset, _ in duckdb.tokenize(query)], query.encode())
    return _from_tree(tree, query.encode())
