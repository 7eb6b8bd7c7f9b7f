"""Runs inside rddfs-submit, and compares the native machine with CPython record by record.

The function under test is inlined in one that catches its exception, and runs twice: as it is, and
with call-outs that only raise. That shows which records the machine did on its own.
"""

import itertools
import linecache

from rddfs import _engine, compiler
from rddfs.capture.fingerprint import Fingerprint
from rddfs.compiler.safety import conduct

PARTITION = 250  # so few that the machine does not hand them to CPython, whatever they need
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


def lower(function, role="MAP"):
    """Apart from the effects of all the functions that were tested before."""
    reach, role = Fingerprint(function), compiler.Role[role]
    compiler.remember_classes(reach.classes)
    own = conduct.of(function, role, reach.classes)
    return _translate(function, role, conduct.effects_of(reach, own), own)


def execution(source, role="MAP"):
    """Why it stays in CPython, or why it calls out, or else nothing."""
    try:
        return "call-out: " + reason if (reason := lower(define(source), role).call_out) else ""
    except compiler.Unsupported as refusal:
        return f"python: {refusal}"


def form(source, role):
    return lower(define(source), role).form


def _catching(function, flat):
    def outcome(record, salt=next(_numbers)):  # Steps are told apart by their functions.
        try:
            result = function(record)
            return "gave", [item for item in result] if flat else result
        except GeneratorExit:
            return "called out", None
        except Exception as error:
            return "raised", f"{error!r}"

    return outcome


def _without_call_outs(lowered):
    raising = "raise GeneratorExit\n"
    lowered.callouts.sites = [site if site.text.startswith("isinstance(_0, _1)")
                              and len(site.places) == 1 else site._replace(text=raising + site.text)
                              for site in lowered.callouts.sites]
    return lowered


def _run_natively(records, function, flat):
    """The outcomes, and the outcomes without call-outs."""
    whole, alone = _catching(function, flat), _catching(function, flat)

    def translate(each, role, *known):
        try:
            lowered = lower(each, role.name)
        except compiler.Unsupported as reason:
            raise AssertionError(f"it would be compared with itself: {reason}") from None
        return _without_call_outs(lowered) if each is alone else lowered

    compiler.translate = translate
    try:
        both = records.map(whole).union(records.map(alone)).collect()
    finally:
        compiler.translate = _translate
    return both[:len(both) // 2], both[len(both) // 2:]


def _sent(value):
    return _engine.decode(_engine.encode([value]))[0][0]


def _run_in_python(function, record, flat):
    """None if the result could not come back from a worker."""
    try:
        return _sent(_catching(function, flat)(_sent(record)))
    except Exception:
        return None


def _compare_one(sc, function, records, everything, flat):
    cases = [(record, outcome) for record in records
             if (outcome := _run_in_python(function, record, flat))]
    if len(cases) < len(records):
        everything = _spread(sc, [record for record, _ in cases])

    wrong, needless, right = [], [], 0
    for (record, expected), *outcomes in zip(cases, *_run_natively(everything, function, flat),
                                             strict=True):
        whole, alone = map(repr, outcomes)
        if whole != repr(expected) and " at 0x" not in whole:
            wrong.append((record, whole, repr(expected)))
        elif expected[0] == "gave" and alone == whole:
            right += 1
        elif expected[0] == "gave":
            needless.append(record)
    return wrong, needless, right


def _spread(sc, records):
    return sc.parallelize(records, len(records) // PARTITION + 1)


def compare(sc, sources, records, flat=False):
    """For each source: its refusal, or else (wrong outcomes, needless call-outs, right answers)."""
    everything = _spread(sc, records)
    reports = []
    for source in sources:
        function = define(source)
        try:
            lower(function, "FLAT_MAP" if flat else "MAP")
        except compiler.Unsupported as reason:
            reports.append(str(reason))
        else:
            reports.append(_compare_one(sc, function, records, everything, flat))
    return reports
