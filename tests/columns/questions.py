"""Made-up questions on stored columns, against a plain loop. This runs inside rddfs-submit."""

import collections
import copy
import datetime
import linecache
import random

from pyspark.sql import Row
from pyspark.statcounter import StatCounter
from records import START, Visit

Hit = collections.namedtuple("Hit", "status size seconds time url agent user tags")

ZONE = datetime.timezone(datetime.timedelta(hours=-3, minutes=-30))

PRELUDE = """
import datetime
from urllib.parse import urlparse
START = datetime.datetime(2026, 3, 1)
KNOWN = {"curl": 1, "firefox": 2}
BAD = {404, 500}

def number(text):
    try:
        return int(text.rpartition("/")[2])
    except ValueError:
        return -1

def grade(status):
    kind = "other"
    if status >= 500:
        kind = "failed"
    elif status >= 400:
        return "refused"
    return kind

def tagged(tags):
    tags.append("seen")
    return len(tags)
"""

FIELDS = {
    "status": lambda r, n: r.choice([200, 200, 200, 304, 404, 500]),
    "size": lambda r, n: r.randrange(1_000_000),
    "seconds": lambda r, n: r.randrange(90) / 10,
    "time": lambda r, n: r.start + datetime.timedelta(seconds=n // 7 * r.pace + n * r.lag % 60),
    "url": lambda r, n: r.choice(["/a/%d", "https://é.example/b/%d", "/c/%d?q"]) % r.randrange(130),
    "agent": lambda r, n: r.choice(["curl", "firefox", "bot 1"]),
    "user": lambda r, n: {"id": r.randrange(9), "plan": r.choice(["free", "paid"])},
    "tags": lambda r, n: r.sample(["a", "b", "c"], r.randrange(3)),
}
ODD = [None, None, True, 1, 1.0, -0.0, "", "x", 2**62, (), float("inf")]

# How each kind of record is made, and how it gives a field.
SHAPES = [
    (dict, 'r["{name}"]'), (dict, 'r["{name}"]'), (dict, 'r.get("{name}")'),
    (lambda fields: tuple(fields.values()), "r[{place}]"),
    (lambda fields: list(fields.values()), "r[{place} - 8]"),
    (lambda fields: Hit(**fields), "r.{name}"), (lambda fields: Row(**fields), 'r["{name}"]'),
    (lambda fields: Visit(fields, 0), 'r.page["{name}"]'),
    (lambda fields: ("key", fields), 'r[1]["{name}"]'),
]

TESTS = [
    "{status} >= 500", "{status} == 404", "{status} in BAD", "{status} > 999", "{size} > 900000",
    "5000.5 >= {size}", "{size} == 7", "{size} < 0", "{seconds} > 5", "{seconds} == 0", "{tags}",
    "START + datetime.timedelta(hours=1) <= {time} < START + datetime.timedelta(hours=2)",
    "{time} < START", "{time}.hour == 1", '"/b/1" in {url}', '{url} < "/b"', '{agent} == "zz"',
    "{agent} in KNOWN", '{user}["plan"] == "paid"', '"plan" in {user}', "{status} is None",
    "number({url}) > 20", "{size} % 7 == {status} % 7", "r is not None", "isinstance(r, dict)",
    '"a" in {tags}', "100 // ({status} - 304) > 0", "{agent} > 3", '{url} == "/a/7"',
    '{url}.startswith("/c/12")', '"9?" in {url} or "/a/5" in {url}', '"?q/" in {url}',
    "{time}.minute < 30 and {time}.second > 9", "{time}.minute > 3 and {time} > START",
    '{url}[:2] == "/a"', '{url}[0:9] >= "https://é"', '{url}[:3] < "/a/"', '{url}[1:3] == "c/"',
    '{url}[:-9] == ""', '{url}.startswith("https://é")', '{agent}.startswith("firefox")',
    '{agent}.startswith("bot")', '{agent}[:1] > "f"', '{url}[:2] == 5', '{status}[:1] == "9"',
    "{time}.date() == START.date()", "{time}.date() > START.date()", "{time}.date() < START",
    "{time}.year != 2026", "{size} > 900 * 1000", "{size} < 2 ** 19 - len(KNOWN)",
    "{size} > 1 - 'a'", '{time} >= datetime.datetime.fromisoformat("2026-03-01T01:30")',
    '{size} > int("many")', '{url}.startswith("/C".lower())', "{seconds} < 1e308 * 10 * 0",
]
VALUES = [
    "{status}", "{agent}", "{url}", "{time}.hour", "{time}.date()", "{seconds}", "{size}", "r",
    '{user}["id"]', "{user}", "{tags}", "len({tags})", "urlparse({url}).netloc", "number({url})",
    "grade({status})", "KNOWN.get({agent}, 0)", '{url}.split("/")', "{status} // 100", "1",
    "tagged({tags})", "{seconds} * {size}", '{agent}.upper() + str({status})', "hash({status})",
    "({agent} if {status} == 200 else {url})", "{agent}.split()[1]", "{seconds} > 3",
    '{time}.strftime("%H:%M")', '{time}.strftime("%d %S")', "({time}.hour or {time})",
    "({time}.minute if {time}.hour < 2 else {time}.second)", 'r.get("user", {{}}).get("id")',
    'len(r.get("tags", []))', "{time}.month", '{time}.strftime("%a %p")',
    "{time}.replace(minute=0)",
    "{time}.replace(second=0)", "{time}.replace(second=59, microsecond=0)", "{seconds} - {status}",
    "{time}.replace(minute=0, second=0).isoformat()", "{time}.replace(hour=0, second=0).minute",
    "{time}.replace(day=31, hour=0, minute=0, second=0, microsecond=0)", "{size} + {seconds}",
    "({time}.replace(second=0) < {time})", "(0.3 - {seconds}) // 2", "{size} / 7 % -60",
]
KEYS = ["{status}", "{agent}", "{time}.hour", "({agent}, {status} // 100)", "({seconds} > 3) * 1.0"]
MEASURES = ["{size}", "{seconds}", "{seconds}", "{time}", '{user}["id"]', "1", "0.1", "-{seconds}",
            "({size} if {status} == 200 else 0)", "({seconds} if {status} < 500 else {size})",
            "{seconds} * {size}", "{size} / 1024"]
FORMULAS = [
    "{seconds} * {size}", "{size} - {status}", "{size} / 7", "{size} / 0", "{size} * {size} / -0.3",
    "({size} + 0.1) * {seconds} - {status}", "{size} * {size} * {size} * {size}", "{size} * 1e303",
    "{size} * 0.0 * -{status}", "({size} - 500000) * 0.0", "{size} * True", "{size} * 2 ** 31",
    "{size} / {seconds}", "{size} + {url}", "{size} * 1e308 - {size} * 1e308"]


def make_records(chance, make):
    odd = chance.choice([0, 0, 0, 0.002, 0.2])
    spoilt = chance.choice(list(FIELDS))
    chance.lag = chance.choice([0, 7, 7.25])  # without it, times are few enough for a table
    chance.pace = chance.choice([60, 60, 1700, 30_000])
    chance.start = START.replace(tzinfo=chance.choice([None, None, None, ZONE]))
    records = []
    for n in range(chance.choice([30, 1500])):
        fields = {name: field(chance, n) for name, field in FIELDS.items()}
        how = chance.randrange(3) if chance.random() < odd else None
        if how == 0 and make is dict:
            del fields[spoilt]
        elif how is not None:
            fields[spoilt] = chance.choice(ODD)
        records.append(None if how == 1 and spoilt == "url" else make(fields))
    return records


def make_test(chance):
    first, second = chance.choice(TESTS), chance.choice(TESTS)
    return chance.choice([first, first, f"not {first}", f"{first} and {second}",
                          f"{first} or {second}"])


def make_question(chance):
    """Steps as (operator, the body of a lambda), and an action."""
    first, second, third = (chance.choice(VALUES) for _ in range(3))
    steps = [("filter", make_test(chance)) for _ in range(chance.randrange(3))]
    key, one, other = chance.choice(KEYS), chance.choice(MEASURES), chance.choice(MEASURES)
    if chance.random() < 0.4:
        return chance.choice([
            (steps + [("map", f"({key}, {one})")], chance.choice(["add", "max", "least"])),
            (steps + [("map", f"({key}, ({one}, {other}))")], chance.choice(["sums", "spans"])),
            (steps + [("map", f"({key}, {one})"), ("map", "(r[0], (r[1], 1))")], "sums"),
            (steps + [("map", f"({key}, {one})")], chance.choice(["averages", "counts"])),
            (steps + [("map", f"({key}, ({one}, {other}))")], "halves"),
            (steps + [("map", one)], chance.choice(["stats", "mean", "greatest", "smallest"]))])

    last, action = chance.choice([
        (None, "collect"), (None, "count"), (None, "take"), (("map", first), "collect"),
        (("map", f"({first}, {second}, {third})"), "collect"), (("map", first), "countByValue"),
        (("map", f"({first}, {second})"), "countByValue"), (("map", first), "distinct"),
        (("map", f"({first}, {second})"), "add"), (("map", f"({first}, {second})"), "max"),
        (("flatMap", f"[{first}, {second}]"), "countByValue"), (("flatMap", "{tags}"), "count"),
        (("key", first), "top"), (("key", f"({first}, {second})"), "takeOrdered"),
        (("key", first), "min")])
    return steps + [last] * bool(last), action


def about_formulas(chance):
    for formula in FORMULAS:
        pair = f"({chance.choice(KEYS)}, {formula})"
        yield [("map", pair)], chance.choice(["add", "add", "max", "least"])
        yield [("filter", f"({formula}) is None or {{size}} < 0")], "count"


def about_times(chance):
    for value in VALUES:
        if "{time}" in value:
            yield [("map", value)], chance.choice(["countByValue", "collect"])


def about_anything(chance):
    return (make_question(chance) for _ in range(35))


def define(steps, spelling, number):
    names = {name: spelling.format(name=name, place=place) for place, name in enumerate(FIELDS)}
    text = PRELUDE + "".join(f"f{n} = lambda r: {body.format(**names)}\n"
                             for n, (_, body) in enumerate(steps))
    path = f"<question {number}>"
    linecache.cache[path] = len(text), None, text.splitlines(True), path
    scope = {"__name__": "__main__"}
    exec(compile(text, path, "exec"), scope)
    return [(operator, scope[f"f{n}"]) for n, (operator, _) in enumerate(steps)]


def merge(pairs, function):
    merged = {}
    for key, value in pairs:
        merged[key] = function(merged[key], value) if key in merged else value
    return list(merged.items())


REDUCERS = {
    "add": lambda a, b: a + b, "max": max, "least": lambda a, b: a if a < b else b,
    "sums": lambda a, b: (a[0] + b[0], a[1] + b[1]), "spans": lambda a, b: (min(a[0], b[0]), a[1])}


AGGREGATES = {
    "averages": ((0, 0, 5), lambda a, v: (a[0] + v, a[1] + 1, min(a[2], v))),
    "counts": (0, lambda a, _: a + 1), "halves": ((0, 0.5), lambda a, v: (a[0] + v[0], a[1] + 1))}
OF_NUMBERS = {
    "stats": (lambda rdd: rdd.stats().asDict(),
              lambda numbers: StatCounter().mergeStats(StatCounter(numbers)).asDict()),
    "mean": (lambda rdd: rdd.mean(), lambda numbers: StatCounter(numbers).mean()),
    "greatest": (lambda rdd: rdd.max(), max), "smallest": (lambda rdd: rdd.min(), min)}


def in_a_loop(records, steps, action):
    for operator, function in steps:
        if action == "min" and operator == "key":
            return min(records, key=function)
        if operator == "key":
            return sorted(records, key=function, reverse=action == "top")[:3]
        records = (filter if operator == "filter" else map)(function, records)
        if operator == "flatMap":
            records = (item for items in records for item in items)
    if action == "take":
        return [record for _, record in zip(range(3), records)]
    if action in REDUCERS:
        return merge(records, REDUCERS[action])
    if action in AGGREGATES:
        (zero, add), states = AGGREGATES[action], {}
        for key, value in records:
            states[key] = add(states.get(key, zero), value)
        return list(states.items())
    if action in OF_NUMBERS:
        return OF_NUMBERS[action][1](records)
    if action == "countByValue":
        return merge(((record, 1) for record in records), REDUCERS["add"])
    if action == "distinct":
        return sorted(map(repr, dict.fromkeys(records)))
    return list(records) if action == "collect" else sum(1 for _ in records)


def on_columns(rdd, steps, action):
    for operator, function in steps:
        if operator == "key":
            return rdd.min(function) if action == "min" else getattr(rdd, action)(3, function)
        rdd = getattr(rdd, operator)(function)
    if action in REDUCERS:
        return list(rdd.reduceByKeyLocally(REDUCERS[action]).items())
    if action in AGGREGATES:
        return rdd.aggregateByKey(*AGGREGATES[action], None, 1).collect()
    if action in OF_NUMBERS:
        return OF_NUMBERS[action][0](rdd)
    if action == "countByValue":
        return list(rdd.countByValue().items())
    if action == "distinct":
        return sorted(map(repr, rdd.distinct().collect()))
    return rdd.take(3) if action == "take" else getattr(rdd, action)()


def first_difference(sc, seed, subject):
    """Gives that, or None; and the share of the questions that had an answer."""
    chance = random.Random(seed)
    make, spelling = chance.choice(SHAPES)
    records = make_records(chance, make)
    cached = sc.parallelize(records, 1).map(lambda record: record).cache()
    answered = 0

    questions = list(globals()[f"about_{subject}"](chance))
    for number, (written, action) in enumerate(questions):
        steps = define(written, spelling, f"{subject} {seed}.{number}")
        changes = any("tagged" in body for _, body in written)
        if changes and written[-1][0] == "key":
            continue  # Spark calls a key more than once.
        try:
            expected = in_a_loop(copy.deepcopy(records) if changes else records, steps, action)
        except Exception as error:
            expected = error
        try:
            found = on_columns(cached, steps, action)
        except Exception as error:
            if isinstance(expected, Exception):
                continue
            found = error
        if isinstance(expected, TypeError) and written and written[-1][0] == "key":
            continue  # Sorting everything compares more ranks than finding the best does.

        if action in (*REDUCERS, *AGGREGATES, "countByValue") and isinstance(found, list):
            found, expected = (sorted(map(repr, each)) if isinstance(each, list) else each
                               for each in (found, expected))
        if repr(found) != repr(expected):
            return (spelling, written, action, repr(found)[:300], repr(expected)[:300]), answered
        answered += 1
    return None, answered / len(questions)
