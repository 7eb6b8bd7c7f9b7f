#!/usr/bin/env bats
# The end of a dataset's name picks the format of its records.

load ../helpers

# renders NAME RECORDS EXPECTED: the records are a Python list, and the bytes as printf's %b reads.
renders() {
    script "$1" <<END
import collections, dataclasses, datetime, decimal, enum, ipaddress, pathlib, uuid
from pyspark.sql import Row
Point = collections.namedtuple("Point", "x y")
Sale = dataclasses.make_dataclass("Sale", ["what", "price"])
Size = enum.Enum("Size", "BIG")
sc.parallelize($2, 3)
END
    printf %b "$3" >expected
    run diff -a expected "$MNT/$1"
    assert_success || fail "$(<"$MNT/$1.rdd/error")"
}

# refuses NAME RECORDS WORDS
refuses() {
    script "$1" "sc.parallelize($2, 2)"
    run cat "$MNT/$1"
    assert_failure
    run cat "$MNT/$1.rdd/error"
    assert_output --partial "$3"
}

@test "text is written as it is, and anything without fields as str() does" {
    mount_rddfs
    renders plain '["a\tb\\", b"\xff", None, True, -7, 1e22, 2**70, decimal.Decimal("1.50"), {3}]' \
        'a\tb\\\n\xff\nNone\nTrue\n-7\n1e+22\n1180591620717411303424\n1.50\n{3}\n'
}

@test "fields are separated by tabs, flattened and escaped" {
    mount_rddfs
    renders fields '[("a", (1, 2.5)), ["\t\r\n\\", None], (), Row(a=1, b=Point(2, None))]' \
        'a\t1\t2.5\n\\t\\r\\n\\\\\t\n\n1\t2\t\n'
}

@test "collections in a field, and dict records, are JSON" {
    mount_rddfs
    renders nested '[(["é", None], {2, 1}, {1: (True,)}), collections.Counter("aa"), (["\n"],)]' \
        '["é", null]\t[1, 2]\t{"1": [true]}\n{"a": 2}\n["\\\\n"]\n'
}

@test "the first record gives a CSV file its one header, in the first part that has records" {
    mount_rddfs
    renders dicts.csv '[{"a": 1, "b,": "x"}, {"b,": (2, 3)}]' 'a,"b,"\n1,x\n,"[2, 3]"\n'
    assert_equal "$(<"$MNT/dicts.csv.rdd/parts/part-00000")" ""
    assert_equal "$(<"$MNT/dicts.csv.rdd/parts/part-00002")" ',"[2, 3]"'

    renders named.csv '[Point(1, 2), Row(y=3, x=4), {"x": datetime.date(2020, 1, 2)}]' \
        'x,y\n1,2\n4,3\n2020-01-02,\n'
    renders bare.csv '[("a", (1, None)), "x,y", "", None, 5]' 'a,1,\n"x,y"\n""\n""\n5\n'
}

@test "a CSV file for Excel has a BOM, and no formulas" {
    mount_rddfs
    renders sheet.excel.csv '[{"=a": "=1+1"}, ["@x,y"], ["-2+3"], ["-2.5"], [-3], ["+1"]]' \
        "\xef\xbb\xbf'=a\n'=1+1\n\"'@x,y\"\n'-2+3\n-2.5\n-3\n'+1\n"
}

@test "JSON sorts sets, names a Row's fields and writes dates in ISO form" {
    mount_rddfs
    renders kinds.jsonl \
        '[{"b", "a"}, [Row(n=Point(1, 2**64))], datetime.datetime(2020, 1, 2, 3), float("-inf")]' \
        '["a", "b"]\n[{"n": [1, 18446744073709551616]}]\n"2020-01-02T03:00:00"\nnull\n'
}

@test "dataclasses, decimals, lone surrogates and values that are text are written in JSON and CSV" {
    local sales='[Sale(what, decimal.Decimal("0.10")) for what in (Size.BIG, uuid.UUID(int=1),
        pathlib.Path("/a"), ipaddress.ip_address("::1"), "\ud800", Sale(1, None))]'
    local id=00000000-0000-0000-0000-000000000001

    mount_rddfs
    renders sales.jsonl "$sales" "$(printf '{"what": %s, "price": 0.10}\\n' '"Size.BIG"' "\"$id\"" \
        '"/a"' '"::1"' '"\\ud800"' '{"what": 1, "price": null}')"
    renders sales.csv "$sales" "what,price\n$(printf '%s,0.10\\n' Size.BIG "$id" /a ::1 '\\ud800' \
        '"{""what"": 1, ""price"": null}"')"
}

@test "times and decimals are written as str() does, but moments in JSON in ISO form" {
    local values='(datetime.date(2020, 1, 2), -datetime.timedelta(hours=1), decimal.Decimal("-1E+3"),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC))'

    mount_rddfs
    renders lines "$values" '2020-01-02\n-1 day, 23:00:00\n-1E+3\n2020-01-02 00:00:00+00:00\n'
    renders row.excel.csv "[$values]" \
        "\xef\xbb\xbf2020-01-02,\"'-1 day, 23:00:00\",-1E+3,2020-01-02 00:00:00+00:00\n"
    renders row.jsonl "[$values]" \
        '["2020-01-02", "-1 day, 23:00:00", -1E+3, "2020-01-02T00:00:00+00:00"]\n'
}

@test "what a format cannot hold is an error" {
    mount_rddfs
    refuses extra.csv '[{"a": 1}, {"a": 1, "late": 2}]' "the key 'late'"
    refuses wide.csv '[{"a": 1}, (1, 2)]' "has 2 fields"
    refuses bytes.jsonl '[[b"x"]]' "bytes is not JSON serializable"
    refuses keys.jsonl '[{(1, 2): 3}]' "keys must be"
}

@test "a group of any size is one JSON field" {
    mount_rddfs
    local name
    for name in group group.csv group.jsonl; do
        script "$name" 'sc.range(100000).map(lambda n: (0, "\"\\" + str(n))).groupByKey(1)'
    done

    run /usr/bin/python3 - "$MNT/group" <<'END'
import csv, json, sys
csv.field_size_limit(1 << 30)
values = ['"\\%d' % n for n in range(100000)]
text = json.dumps(values)
assert open(sys.argv[1]).read() == "0\t" + text.replace("\\", "\\\\") + "\n"
assert list(csv.reader(open(sys.argv[1] + ".csv"))) == [["0", text]]
assert open(sys.argv[1] + ".jsonl").read() == f"[0, {text}]\n"
END
    assert_success
}

@test "awkward records give Python's own CSV and JSON, whether they are native or objects" {
    cat >"$CTL/_awkward.py" <<'END'
import random, struct

class Text(str): pass
class Items(list): pass

def text(chance):
    return "".join(chance.choices('ab ,"\'\\\t\n\r\0\x1f\x7fé\u2028𝄞=', k=chance.randrange(20)))

def value(chance, depth=0):
    kinds = [lambda: None, lambda: chance.random() < 0.5, lambda: text(chance),
             lambda: chance.randint(-9, 9) ** chance.randrange(25),
             lambda: struct.unpack("d", chance.randbytes(8))[0],
             lambda: [value(chance, depth + 1) for _ in range(chance.randrange(3))],
             lambda: {text(chance): value(chance, depth + 1) for _ in range(chance.randrange(3))}]
    return chance.choice(kinds if depth < 3 else kinds[:5])()

def row(seed):
    chance = random.Random(seed)
    return [value(chance) for _ in range(chance.randint(1, 5))]

def disguised(seed):
    return Items({str: Text, list: Items}.get(type(item), lambda same: same)(item)
                 for item in row(seed))
END
    mount_rddfs
    local maker format
    for format in txt csv jsonl; do
        for maker in row disguised; do
            script "$maker.$format" "import _awkward; sc.range(3000).map(_awkward.$maker)"
        done
        cmp "$MNT/row.$format" "$MNT/disguised.$format"
    done

    # A lowered json.dumps has a writer of its own.
    script dumped 'import _awkward, json
sc.parallelize(map(_awkward.row, range(3000))).map(lambda row: json.dumps(row, ensure_ascii=False))'
    sed -E 's/NaN|-?Infinity/null/g' "$MNT/dumped" | cmp "$MNT/row.jsonl" -

    PYTHONPATH=$CTL run /usr/bin/python3 -B - "$MNT/row" <<'END'
import csv, io, json, re, sys
from _awkward import row

def dumps(value):
    return re.sub("NaN|-?Infinity", "null", json.dumps(value, ensure_ascii=False))

def field(value):
    return "" if value is None else dumps(value) if type(value) in (list, dict) else str(value)

def as_csv(fields):
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().removesuffix("\r\n")

escapes = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r", "\\": r"\\"})
formats = {"jsonl": dumps,
           "csv": lambda items: as_csv(map(field, items)),
           "txt": lambda items: "\t".join(field(item).translate(escapes) for item in items)}
for suffix, render in formats.items():
    expected = "".join(render(row(seed)) + "\n" for seed in range(3000))
    assert open(f"{sys.argv[1]}.{suffix}", "rb").read() == expected.encode(), suffix
END
    assert_success
}
