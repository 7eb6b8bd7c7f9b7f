"""Runs inside rddfs-submit, and compares the native machine with CPython record by record.

A step is given the native form of the function under test, but a stand-in to fall back on. So the
output shows which records bailed out, and an exception does not end the job.
"""

import copy
import itertools
import linecache

from rddfs import compiler

BAILED = "<bailed out>"
PRELUDE = ("import bisect, collections, csv, functools, itertools\n"
           "import json, math, operator, re, string\n")

_translate = compiler.translate
_numbers = itertools.count()


def define(source):
    """The function f that the source defines, or that it is if it is one line."""
    text = PRELUDE + (source if "\n" in source else f"f = {source}") + "\n"
    path = f"<function {next(_numbers)}>"
    linecache.cache[path] = len(text), None, text.splitlines(True), path
    names = {"__name__": "__main__"}
    exec(compile(text, path, "exec"), names)
    return names["f"]


def refusal(source, arity=1):
    try:
        _translate(define(source), arity)
    except compiler.Unsupported as reason:
        return str(reason)
    return None


def form(source, arity):
    return _translate(define(source), arity)


def _run_natively(numbered, count, function, flat):
    native = _translate(function, 1)
    salt = next(_numbers)  # Steps are told apart by their functions.

    def stand_in(record, salt=salt, result=[BAILED] if flat else BAILED):
        return result

    compiler.translate = lambda each, arity: native if each is stand_in else _translate(each, arity)
    try:
        pairs = (numbered.flatMapValues if flat else numbered.mapValues)(stand_in).collect()
    finally:
        compiler.translate = _translate
    if not flat:
        return [output for _, output in pairs]
    outputs = [[] for _ in range(count)]
    for number, item in pairs:
        outputs[number].append(item)
    return [BAILED if items == [BAILED] else items for items in outputs]


def _run_in_python(function, record, flat):
    try:
        result = function(copy.deepcopy(record))
        return repr(list(result) if flat else result)
    except Exception:
        return None


def compare(sc, sources, records, flat=False):
    """For each source: its refusal, or else (wrong answers, needless bail-outs, right answers)."""
    numbered = sc.parallelize(list(enumerate(records)), 1)
    reports = []
    for source in sources:
        function = define(source)
        try:
            outputs = _run_natively(numbered, len(records), function, flat)
        except compiler.Unsupported as reason:
            reports.append(str(reason))
            continue
        wrong, needless, right = [], [], 0
        for record, output in zip(records, outputs, strict=True):
            expected = _run_in_python(function, record, flat)
            if isinstance(output, str) and output == BAILED:
                needless += [record] * (expected is not None)
            elif repr(output) != expected:
                wrong.append((record, output, expected))
            else:
                right += 1
        reports.append((wrong, needless, right))
    return reports
