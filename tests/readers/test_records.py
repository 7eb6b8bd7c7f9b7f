"""Records that are not lines: lineSep= and multiLine=True."""

import json
import random

import pytest
from submitted import Failure


@pytest.mark.parametrize("ending", ["|", "\n\n", "aba", "\0", "é\n"])
def test_a_line_separator_divides_as_split_does_at_every_position(run, ending):
    chance = random.Random(1)
    for _ in range(4):
        text = "x" + "".join(chance.choices([ending, *ending, "x", "\r"], k=24))
        records = text.split(ending)
        name = run.save(text)
        for partitions in 1, 3, len(text.encode()):
            assert run("sc.textFile(name, n, lineSep=ending).collect()", name=name, n=partitions,
                       ending=ending) == (records if records[-1] else records[:-1]), text


def test_a_line_separator_is_found_across_blocks_and_encodings(run):
    records = ["é" * 100_000, "", *map(str, range(50_000))]
    for encoding in "utf-8", "cp1252", "utf-16":
        name = run.save("§§".join(records).encode(encoding))
        assert run("sc.textFile(name, 3, lineSep='§§', encoding=encoding).collect()", name=name,
                   encoding=encoding) == records


def test_records_of_several_lines_come_with_their_paths(run):
    name = run.save("a\n 1\nb\n")
    assert run("sc.textFile(name, record_start='[a-z]', with_path=True).collect()", name=name) == [
        (str(run.folder / name), record) for record in ("a\n 1", "b")]


VALUES = [{"a": 'x"]}\\', "b": [1, {"c": None}]}, "é", {}, 1.5, None]


@pytest.mark.parametrize("text", [
    json.dumps(VALUES), json.dumps(VALUES, indent=2, ensure_ascii=False) + "\n",
    "\ufeff" + json.dumps(VALUES, indent="\t").replace("\n", "\r\n"),
    "\n".join(json.dumps(value, indent=2) for value in VALUES),
    "".join(map(json.dumps, VALUES[:4])) + " null",
    f"[]{json.dumps(VALUES[:2])}\n{json.dumps(VALUES[2:])}",
])
def test_json_values_are_records_however_they_are_laid_out(run, text):
    assert run("sc.jsonFile(name, multiLine=True).collect()", name=run.save(text)) == VALUES


def test_a_long_array_is_read_across_blocks(run):
    values = [*range(10**9, 10**9 + 40_000), "\\" * 200_000, *VALUES * 5000]
    assert run("sc.jsonFile(name, multiLine=True).collect()",
               name=run.save(json.dumps(values))) == values


@pytest.mark.parametrize("text, message", [
    ("[1,\n2", "array is not closed"), ("[1\n2]", "comma is missing"),
    ("[1,\n]", "value is missing"), (b'1\n"\xe9"', "encoding="),
    ('1\n{"a": [2}', "not closed"), ('1\n{"a": "b\n}', "not closed"), ("[1,\n{a: 1}]", "Expecting"),
])
def test_bad_json_names_its_line_or_is_skipped(run, text, message):
    name = run.save(text)
    with pytest.raises(Failure, match=f"(?s){message}.*on_bad_lines.*{name}, line 2"):
        run("sc.jsonFile(name, multiLine=True).collect()", name=name)
    assert run("sc.jsonFile(name, multiLine=True, on_bad_lines='skip').first()", name=name) == 1


@pytest.mark.parametrize("text", ['[\n{"a": 1}\n]', '{\n"a": 1\n}', '{"a": 1}{"a": 2}'])
def test_without_the_option_the_error_names_it(run, text):
    with pytest.raises(Failure, match="multiLine=True"):
        run("sc.jsonFile(name).collect()", name=run.save(text))
