"""Functions, patterns, JSON and formats made up from a seed. RDDFS_SEED chooses other ones."""

import json
import os
import random
import re
import struct
import warnings

import pytest
from lowered import ANYTHING, NUMBERS, ODD_NUMBERS, TEXTS, check_exact, check_native

GRAMMAR = {
    "text": ["s", "t", "'a'", "'é,'", "{text}.strip()", "{text}.lower()", "({text} + {text})",
             "{text}[{number}:{number}]", "str({any})", "'-'.join(map(str, {list}))",
             "f'<{{n}}{{s}}>'", "({text} if {test} else {text})", "({text} or {text})",
             "{text}.replace('a', {text})", "{text}.split(',')[{number}]", "(t := {text})"],
    "number": ["n", "m", "0", "1", "-1", "2", "len({text})", "len({list})", "({number} + {number})",
               "({number} - {number})", "({number} % 5)", "({number} // 2)", "{text}.find({text})",
               "max({number}, {number})", "({number} if {test} else {number})", "(m := {number})",
               "sum(1 for v in {list} if v != {any})", "d.get({text}, {number})", "({test} + 0)",
               "helper({number}, {list})", "(lambda n, k=m: n + k + {number})({number})"],
    "list": ["a", "b", "[]", "[{any}, {any}]", "{text}.split()", "{text}.split(',')", "list(d)",
             "{list}[{number}:]", "({list} + {list})", "[(v, n) for v in {list} if {test}]",
             "sorted({list}, key=str)", "list(zip({list}, {text}))", "list(produce({list}))",
             "({list} if {test} else {list})", "[k for k, n in enumerate({list}) if {test}]"],
    "test": ["{text}", "{list}", "({number} < {number})", "({any} == {any})", "({text} in {text})",
             "({any} in {list})", "(not {test})", "({test} and {test})", "({test} or {test})",
             "({number} <= {number} < {number})", "any(v == {any} for v in {list})"],
    "any": ["{text}", "{number}", "{list}", "{test}", "({text}, {number})", "None"],
}
STATEMENTS = [
    "s = {text}", "t = {text}", "n = {number}", "m = {number}", "a = {list}", "b = {list}",
    "n, m = m, {number}", "a, b = b, a", "a.append({number})", "b += [{text}]", "n += 1",
    "d[{text}] = {number}", "a[{number}] = {text}", "late = {any}", "s += 'x'", "n = 3", "t = 'k'",
    "b = a", "a.extend({list}[:2])", "b.append(len(a) and a.pop())",
    "g = (str(v) + s for v in {list}); b = list(g)"]
BLOCKS = ["if {test}:", "for v in {list}[:3]:", "for n in range(2):", "for k in list(d):",
          "for m, t in enumerate(s[:3]):", "for v in produce(a[:2]):",
          "for v in (n + w for w in (1, 2)):",
          "while (fuel := fuel - 1) > 0 and {test}:"]
PROGRAM = """
def helper(n, items):
    if len(items) > 2:
        return n
    n += 1
    return -n
def produce(items):
    yield 0
    for item in items:
        if item:
            yield item
def f(s):
    t, n, m, a, b, d, fuel = "b", len(s) % 4, 1, s.split(), [], dict(), 5
    if len(s) % 2:
        late = 0
{}
    return s, t, n, m, a, b, d
"""

ATOMS = ["a", "b", "A", "é", " ", ",", ".", r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", "[ab]",
         "[^a]", r"[^\W\d]", r"[\W\d]", r"[\s,]", "[a-zé]", r"[^\S\n]", r"\n", "k", r"[^\w\s]",
         "[^,é]"]
ANCHORS = ["^", "$", r"\b", r"\A", r"\Z", "(?=a)", "(?!b)", "(?<=a)", r"(?<!\w)", ""]
REPEATS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{,2}", "{1,3}?"]
LETTERS = "aaabbAB  ,1\n_éÉ\x1c\xa0٣中k😀\u0301"


@pytest.fixture
def dice(request):
    return random.Random(os.environ.get("RDDFS_SEED", "") + request.node.name)


def expand(dice, template, depth):
    def fill(found):
        choices = GRAMMAR[found[1]]
        if depth <= 0:
            choices = [each for each in choices if "{" not in each] or choices[:2]
        return expand(dice, dice.choice(choices), depth - 1)

    filled = re.sub(r"\{(text|number|list|test|any)\}", fill, template)
    return filled.replace("{{", "{").replace("}}", "}")


def block(dice, depth, in_loop=False):
    lines = []
    for _ in range(dice.randint(1, 3)):
        if depth and dice.random() < 0.45:
            head = dice.choice(BLOCKS)
            inner = block(dice, depth - 1, in_loop or not head.startswith("if"))
            lines += [expand(dice, head, 1), *("    " + line for line in inner)]
            if dice.random() < 0.3:
                lines += ["else:", *("    " + line for line in block(dice, 0, in_loop))]
        elif dice.random() < 0.15:
            leaving = ["return {any}", "return late", *["break", "continue"] * in_loop]
            lines.append(expand(dice, "if {test}: " + dice.choice(leaving), 1))
        else:
            lines.append(expand(dice, dice.choice(STATEMENTS), 2))
    return lines


def compiles(source):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bool(compile(source, "", "exec"))
    except SyntaxError:
        return False  # := may not stand everywhere


def test_generated_functions_give_pythons_answers(run, dice):
    bodies = ["\n".join("    " + line for line in block(dice, 2) + block(dice, 1))
              for _ in range(150)]
    sources = list(filter(compiles, map(PROGRAM.format, bodies)))
    native, bailed = check_exact(run, sources, TEXTS[:21])
    assert native > 5 * len(sources) > 10 * bailed


def pattern(dice, depth):
    pieces = []
    for _ in range(dice.randint(1, 3)):
        if dice.random() < 0.15:
            pieces.append(dice.choice(ANCHORS))
            continue
        piece = dice.choice(ATOMS)
        if depth and dice.random() < 0.4:
            branches = "|".join(pattern(dice, depth - 1) for _ in range(dice.randint(1, 2)))
            piece = f"{dice.choice(['(', '(', '(?:'])}{branches})"
        pieces.append(piece + dice.choice(REPEATS) * (dice.random() < 0.5))
    return "".join(pieces)


def test_generated_patterns_match_as_in_python(run, dice):
    uses = ["(m := P.search(x)) and (m.span(), m.groups())", "P.findall(x)", "P.split(x)",
            "(m := P.match(x)) and (m[0], m.groups())", r"P.sub(r'<\g<0>>', x)",
            "(m := P.fullmatch(x)) and m.groups('')"]
    flags = ["", "", "", "(?i)", "(?m)", "(?s)", "(?a)", "(?ai)"]
    sources = [f"P = re.compile({dice.choice(flags) + pattern(dice, 2)!r})\n"
               f"f = lambda x: {dice.choice(uses)}" for _ in range(200)]
    texts = ["".join(dice.choices(LETTERS[:dice.choice([5, 13, 99])], k=dice.randint(0, 9)))
             for _ in range(60)]
    native, bailed = check_exact(run, sources, [*texts, "K", "ſ"])
    assert native > 20 * len(sources) > bailed


def document(dice, depth):
    kind = dice.random()
    if depth and kind < 0.5:
        keys = dice.choices(['"a"', '"b"', r'"\u0061"', '"é"', '""', '"long key name"'],
                            k=dice.randint(0, 11 if depth == 3 else 3))
        return "{" + dice.choice([",", " ,\t"]).join(
            f"{key}{dice.choice([':', ': '])}{document(dice, depth - 1)}" for key in keys) + "}"
    if depth and kind < 0.65:
        return "[" + ", ".join(document(dice, depth - 1) for _ in range(dice.randint(0, 3))) + "]"
    if kind < 0.8:
        return json.dumps(dice.choice(TEXTS), ensure_ascii=dice.random() < 0.5)
    return dice.choice(["true", "false", "null", "Infinity", "-Infinity", "0", "-0", "-0.0",
                        "12", "-123456789012", "1.5", "1e5", "2E-3", "0.1e+2", r'"\/\b\f"'])


def damage(dice, text):
    place = dice.randrange(len(text) + 1)
    patch = dice.choice(["", "", *'{}[]",:\\ \n\t\x01-+.e01u', "\ufeff", r"\ud83d", "9" * 30,
                         "\x0c"])
    return text[:place] + patch + text[place + dice.randint(0, 1):]


JSON_USES = ["json.loads", "lambda x: json.loads(x)['a']", "lambda x: 'b' in json.loads(x)",
             "lambda x: json.loads(x).get('b', {}).get('a')", "lambda x: json.loads(x) and 1",
             "def f(x):\n e = json.loads(x)\n inner = e['a']\n inner['new'] = len(e)\n return e"]


def test_sound_json_is_parsed_natively(run, dice):
    texts = [document(dice, 3) for _ in range(300)]
    for source in JSON_USES:
        check_native(run, source, texts)


def test_an_error_in_a_member_that_is_not_used_is_still_an_error(run, dice):
    texts = [damage(dice, document(dice, dice.randint(0, 3))) for _ in range(3000)]
    texts += ['{"a": 1, "b": ' + "9" * 5000 + "}", '{"a": 1, "b": ' + "[" * 5000 + "]" * 5000 + "}"]
    native, _ = check_exact(run, JSON_USES, texts)
    assert native > len(texts)


def test_csv_lines_are_read_as_the_csv_module_does(run, dice):
    lines = ["".join(dice.choices('""",,,;aé \0\r', k=dice.randint(0, 7))) for _ in range(3000)]
    sources = ["lambda x: next(csv.reader([x]))",
               "lambda x: list(csv.reader([x, x], delimiter=';'))"]
    native, _ = check_exact(run, sources, lines)
    assert native > len(lines)
    check_native(run, sources[0], ["", "a,,b", '"a,b",c,"say ""hi""",""', '5" nail,'])


def test_generated_formats_give_pythons_text(run, dice):
    parts = [["", "", "<", ">", "^", "=", "*<", "0>", "é^", "0="], ["", "", "+", "-", " "],
             ["", "", "", "0", "#", "z"], ["", "1", "7", "12"], ["", "", ",", "_"],
             ["", "", ".0", ".2", ".17", ".30", "."], ["", "", *"sdxXobfFeEgG%nc"]]
    values = [*NUMBERS, *ODD_NUMBERS, "", "é", "text", None]
    records = [(dice.choice(values), "".join(map(dice.choice, parts))) for _ in range(8000)]
    native, _ = check_exact(run, ["lambda x: format(x[0], x[1])"], records)
    assert native > len(records) / 8

    parts = [["%"], ["", "-", "+", " ", "0", "-0", "+0", "+ "], ["", "6"], ["", "", ".0", ".3"],
             "srdixfeg"]
    sources = [f"lambda x: {''.join(map(dice.choice, parts))!r} % x" for _ in range(60)]
    native, _ = check_exact(run, sources, ANYTHING[50:])
    assert native > 10 * len(sources)


def test_floats_are_read_rounded_and_written_exactly(run, dice):
    floats = [struct.unpack("d", dice.randbytes(8))[0] for _ in range(2000)]
    floats += [dice.random() * 10 ** dice.randint(-6, 17) for _ in range(4000)]
    floats += [round(dice.uniform(-1000, 1000), dice.randint(0, 5)) for _ in range(2000)]
    floats += [2.0 ** power for power in range(-1074, 1024)]
    floats += [float(f"1e{power}") for power in range(-30, 30)]
    check_native(run, "repr", floats)
    check_native(run, "float", [repr(each) for each in floats if each == each])
    native, _ = check_exact(run, ["lambda x: round(x, 2)", "lambda x: f'{x:.3f}'"],
                            floats[2000:8000])
    assert native > 10000
