"""The library of log work runs natively on everyday data, and exactly on any."""

import base64
import ipaddress
import math
import os
import random

import pytest
from lowered import (ANYTHING, FLOATS, INTEGERS, NUMBERS, ODD_NUMBERS, ROWS, TEXTS, check_exact,
                     check_native, for_each_expression)

IMPORTS = """
import base64, binascii, fnmatch, hashlib, heapq, hmac, html, os.path, shlex, statistics
import unicodedata, zlib
from ipaddress import *
from urllib.parse import *
def changed(items, change):
    items = list(items)
    return change(items), items
"""
dice = random.Random(int(os.environ.get("RDDFS_SEED", 0)))


def made_of(pieces, count=400, longest=8):
    """Texts, or bytes, of pieces taken at random."""
    return [pieces[0][:0].join(dice.choices(pieces, k=dice.randrange(longest + 1)))
            for _ in range(count)]


def lists_of(make, sizes=(1, 2, 3, 4, 5, 8, 31, 32, 33, 100, 300)):
    return [[make() for _ in range(size)] for size in sizes]


BYTES = [text.encode() for text in TEXTS]
ODD_BYTES = made_of([bytes([code]) for code in b"a,A '\"\\\0\n\v\x1c\x7f\x80\x85\x90\xa0\xbf\xc2"
                     b"\xc3\xe0\xed\xef\xf0\xf4\xff"])
URLS = ["", "/", "/a/b.html?q=1&utm_source=x+y%20z&q=&q=2#top", "HTTPS://Me:pw@Example.COM:8080/a",
        "http://h/a;b/c;d=1?e", "mailto:me@h", "//h:/", "/café?é=%C3%A9", "git+ssh://h/a;b", "*"]
ODD_URLS = made_of([*"/:?#;@[]%&=+. \t\n\0aZ1é℀", "//", "http://", "rtsps:", "::1", ":80", "65536",
                    "%41", "%e9", "%C3", "%A9", "%F0%9F", "%2", "%2B", "%26"], 2000)
ADDRESSES = ["0.0.0.0", "10.0.0.1", "8.8.8.8", "172.16.254.3", "255.255.255.255", "-", "1.2.3", "",
             "1.2.3.4:80", 167772161]
EDGES = [str(ipaddress.ip_address((int(edge) + step) % 2**32))
         for network in map(ipaddress.ip_network, """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8
             169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.0.0/29 192.0.0.9 192.0.0.10
             192.0.0.170/31 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/4""".split())
         for edge in (network[0], network[-1]) for step in (-1, 0, 1)]
OCTETS = ["0", "1", "10", "99", "100", "255"] * 6 + ["256", "00", "01", "", " 1", "+1", "1000", "１"]
ODD_ADDRESSES = [
    ".".join(dice.choices(OCTETS, k=dice.choice([3, 4, 4, 4, 4, 5])))
    + dice.choice(["", "", "", "/0", "/8", "/024", "/32", "/33", "/", "/8/8", "/255.0.0.0", "\n"])
    for _ in range(1000)] + ["::1", "::ffff:1.2.3.4", "::/0", "1:2", 2**32, b"abcd", ("1.0.0.0", 8),
                             ("1.0.0.1", 8), ("x", 8), ("1.0.0.0", 33), (1, True), ("1.0.0.0/8", 8)]
PATHS = made_of(["/", "/", ".", "..", "a", "é.b"], 600)
SAMPLES = [*lists_of(lambda: dice.randrange(-3, 1000)), *lists_of(lambda: dice.randrange(4)),
           *lists_of(lambda: round(dice.expovariate(1) + 0.001, 3)),
           *lists_of(lambda: dice.uniform(-1e9, 1e9)), *lists_of(lambda: dice.choice([1, 1.0, .1]))]
ODD_SAMPLES = [dice.choices([*NUMBERS, *ODD_NUMBERS], k=dice.randrange(1, 5)) for _ in range(500)]
COMPARABLE = [
    *SAMPLES, *lists_of(lambda: dice.choice([0.0, -0.0, -1.5, math.inf, -math.inf, 5e-324])),
    *lists_of(lambda: dice.randrange(-2**63, 2**63)),
    *lists_of(lambda: made_of(["a", "\0", "é", "abcdefg"], 1, 4)[0]),
    *lists_of(lambda: (dice.randrange(5), dice.choice([1, 1.0, 2]))),
    list(range(50)), list(range(50, 0, -1)), [(), (1,), ()], [b"b", b"\xff", b""]]

# For each sort of record: everyday ones, awkward ones, and expressions over them.
AREAS = [(TEXTS, made_of([*"aB_1 \t\n'\"\\&;<Σßǅ", "&amp;", "&lt", "&#39;", "&nbsp;"]), r"""
x.encode(), x.encode("UTF8", "ignore"), x.encode("ascii", errors="replace"), bytes(x, "utf-8")
x.encode("latin-1", "ignore"), x.encode("ascii", "ignore").decode()
x.encode("latin1")
x.swapcase(), x.expandtabs(), x.expandtabs(3), html.escape(x), html.escape(x, quote=False)
html.unescape(html.escape(x))
shlex.split(x or "")
quote(x), quote(x, safe=" é,"), quote_plus(x), quote_plus(x, "+ "), quote(x.encode())
"""), (["", "a_1", "1a", "a b", "&lt;b&gt; &amp;amp; & &apos;"], ["é", "e\u0301", "&", "&lt"], """
x.isidentifier()
html.unescape(x)
unicodedata.normalize("NFKD", x)
[(unicodedata.category(c), unicodedata.combining(c)) for c in x]
"""), (BYTES, ODD_BYTES, r"""
x.decode(), x.decode("utf-8", "backslashreplace")
x.decode(errors="replace"), x.decode("utf8", "ignore"), x.decode("latin-1")
x.decode("ascii", "replace"), x.decode("ascii", "ignore")
x[1:], x[:-2], x[::-2], x[5:2], x + b"\xff", x * 2, b"a," in x, b"" in x, bytes(x), bytes(list(x))
repr(x), str(x), f"{[x]}"
x.split(b","), x.rsplit(b"a", 1), x.partition(b"\xc3"), x.strip(b"a\xa9"), x.replace(b"a", b"\xff")
x.startswith(b"a"), x.endswith(b"c"), x.find(b",", 2), x.rfind(b"\xa9"), b"\xff".join([x, x])
b",".join(x)
x.hex(), bytes.fromhex(x.hex().upper()), binascii.hexlify(x), binascii.unhexlify(x.hex())
base64.b64encode(x), base64.urlsafe_b64encode(x), base64.b64decode(base64.b64encode(x))
int.from_bytes(x[:7]), int.from_bytes(x[:8], "little", signed=True)
hashlib.md5(x).hexdigest(), hashlib.sha1(x).digest(), hashlib.sha256(x).hexdigest()[:8]
hashlib.sha224(x).digest(), hashlib.sha384(x).digest(), hashlib.sha512(x).hexdigest()
hashlib.new("sha3_224", x).digest(), hashlib.sha3_256(x, usedforsecurity=False).digest()
hmac.new(x, b"text", hashlib.sha256).hexdigest(), hmac.digest(b"key", x, "sha3_512")
zlib.crc32(x), zlib.crc32(x * 9, -5), binascii.crc32(x), zlib.adler32(x * 99), zlib.adler32(x, 7)
"""), ([b"", b"\x7f" * 7], [b"\x80" + bytes(7), b"\xff" * 9, bytes(9), b"\x7f" * 9], """
int.from_bytes(x, "big")
int.from_bytes(x, "big", signed=True)
"""), ([base64.b64encode(each).decode() for each in BYTES], made_of([*"AQQw9+/-_= \né", "=="]), """
base64.b64decode(x)
base64.urlsafe_b64decode(x.replace("+", "-").replace("/", "_") + "==")
"""), (["", "00fF", "1", "0g"], made_of([*"0aF g\n", "12"]), """
bytes.fromhex(x)
binascii.unhexlify(x)
"""), (URLS, ODD_URLS, """
urlparse(x), urlsplit(x)
urlparse(x).hostname, urlsplit(x).hostname
urlsplit(x).port
unquote(x), unquote_plus(x)
parse_qs(x), parse_qsl(x), parse_qs(x, True), parse_qsl(x, keep_blank_values=True, separator=";")
urlencode(parse_qsl(x, True)), urlencode(parse_qs(x), doseq=True), urlencode({x: 1.5, 2: None})
"""), (URLS[:5], ODD_URLS, """
urlparse(x).geturl(), urlsplit(x).geturl(), urlunparse(urlparse(x)), urlunsplit(urlsplit(x))
urlunparse(("a", "b", x[:1], x[1:2], "", "")), urlunsplit(["", x[:1], x[2:], "q", "f"])
"""), ([{}, {"a": b" ", b"b": [1, "é"]}, [("a", ())]], [[["a", 1]], {"a": [[1]]}, {(): []}], """
urlencode(x, True)
"""), (list(zip(made_of([*"abé\n"]), made_of([*"abé**?"], longest=5))), [("a", "[a]")], """
fnmatch.fnmatch(x[0], x[1])
"""), (
    ADDRESSES + EDGES, ODD_ADDRESSES, """
ip_address(x), str(ip_address(x)), int(IPv4Address(x)), ip_address(x).version, ip_address(x).packed
ip_network(x), f"{IPv4Network(x)}", ip_network(x).compressed
ip_network(x, strict=False), (n := ip_network(x, False)).network_address, int(n.prefixlen)
(n := ip_network(f"{ip_address(x)}/21", False)).netmask, n.broadcast_address, n.num_addresses
ip_address(x) in ip_network("172.16.0.0/12"), ip_address(x) in ip_network((0, 0))
ip_address(x) < ip_address("10.0.0.1"), sorted([ip_network(x), ip_network("10.0.0.0/8")])
(a := ip_address(x)).is_private, a.is_global, a.is_loopback, a.is_multicast, a.is_reserved
ip_network(x).supernet(new_prefix=13), ip_address(x).is_link_local, ip_address(x).is_unspecified
"""), (PATHS, ["a\0/../b"], """
os.path.basename(x), os.path.dirname(x), os.path.split(x), os.path.splitext(x)
os.path.normpath(x), os.path.join(x), os.path.join("a", x, x[1:], "")
"""), (SAMPLES, ODD_SAMPLES, """
statistics.mean(x)
statistics.fmean(x), math.fsum(x)
statistics.median(x), statistics.median_low(x), statistics.median_high(n for n in x)
statistics.mode(x)
statistics.variance(x), statistics.pvariance(x)
statistics.stdev(x), statistics.pstdev(x)
statistics.quantiles(x + x[:1]), statistics.quantiles(x + [7], n=100, method="inclusive")
math.prod(x[:3]), math.prod(x[:2], start=0.5)
"""), (COMPARABLE, ODD_SAMPLES, """
sorted(x), sorted(x, reverse=True), min(x), max(x)
sorted(enumerate(x), key=lambda p: p[1]), sorted(enumerate(x), key=lambda p: p[1], reverse=True)
heapq.nlargest(3, x), heapq.nsmallest(1, x), heapq.nsmallest(40, x), heapq.nlargest(-1, x)
changed(x, heapq.heapify), changed(x, heapq.heappop)
changed(x[1:], lambda h: heapq.heappush(h, x[0])), changed(x, lambda h: heapq.heapreplace(h, x[-1]))
changed(x[1:], lambda h: heapq.heappushpop(h, x[0])), changed(x, lambda h: bisect.insort(h, x[0]))
"""), (INTEGERS, [(2**31 + 1)**2 - 1, 2**63 - 1, 128, -128, -129, 65535, 65536], """
bin(x), oct(x), hex(x), x.bit_length(), x.bit_count(), math.gcd(x, 30), math.lcm(x, -6, 4)
math.isqrt(x)
x.to_bytes(2, "little")
x.to_bytes(signed=True)
"""), (FLOATS, [dice.uniform(-9, 9) for _ in range(2000)], """
x.is_integer(), math.cbrt(x), math.erf(x), math.copysign(2, x), math.fmod(x, 2)
math.log1p(x)
math.expm1(x), math.exp2(x), math.sinh(x), math.cosh(x)
math.hypot(x, 3), math.hypot(x), math.hypot(x, 0.5, 2)
math.isclose(x, 0.1 + 1e-12), math.isclose(x, 2, rel_tol=0.2), math.isclose(0, x, abs_tol=0.5)
"""), (ROWS, [{2: 0, 1.5: {"b": 0, "a": 0}}, {1: 0, "a": 0}, {"a": b""}, {True: 0, False: 1}], """
json.dumps(x, sort_keys=True), json.dumps([x], default=str, sort_keys=True, separators=(",", ":"))
""")]


@for_each_expression(AREAS)
def test_a_call_is_native_on_everyday_data_and_exact_on_any(run, expression, everyday, awkward):
    source = f"{IMPORTS}def f(x):\n return {expression}"
    check_native(run, source, everyday)
    check_exact(run, [source], [*awkward, *ANYTHING])


@pytest.mark.parametrize("replacement", ["base64.b16encode", "lambda b: b"])
def test_a_function_that_the_script_put_in_a_module_is_not_taken_for_the_real_one(run, replacement):
    source = (f"import base64\nreal = base64.b64encode\nbase64.b64encode = own = {replacement}\n"
              "f = lambda x: own(x)")
    real = "__import__('base64').__dict__.setdefault('real', __import__('base64').b64encode)"
    run(f"bool({real})")
    try:
        check_exact(run, [source], [b"text"])
    finally:
        run(f"setattr(__import__('base64'), 'b64encode', {real})")
