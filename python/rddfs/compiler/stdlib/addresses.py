"""ipaddress"""

import functools
import sys

from rddfs.capture import instances
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import FALSE, TRUE, Constant, Operand, Unsupported
from rddfs.compiler.stdlib.shorthand import Handler, Handlers, unary

_MAPPED = range(0xffff << 32, 1 << 48)  # IPv4 in IPv6, which is left to Python
_PROPERTIES = """is_private is_global is_loopback is_multicast is_reserved is_link_local
    is_unspecified""".split()
_PARTS = "broadcast_address netmask num_addresses".split()


@functools.cache
def _turns(name: str, version: int) -> list[int]:
    """Where a property changes, starting from False. Even patch releases differ over that."""
    module = sys.modules.get("ipaddress")
    address, network = (getattr(module, f"IPv{version}{kind}", None)
                        for kind in ("Address", "Network"))
    if not (address and network and hasattr(address, "_constants")):
        raise Unsupported(f"it reads the attribute {name}")
    edges = {0, 1, 2, _MAPPED.stop}  # IPv6 has no constants for these
    for constant in vars(address._constants).values():
        for each in constant if isinstance(constant, list) else [constant]:
            if isinstance(each, (network, address)):
                edges |= {int(network(each)[0]), int(network(each)[-1]) + 1}

    turns: list[int] = []
    for edge in sorted(edges):
        if (edge < 2**address(0).max_prefixlen and edge not in _MAPPED
                and getattr(address(edge), name) != len(turns) % 2):
            turns.append(edge)
    return turns


def _property(name: str) -> list[Handler]:
    def of_ipv6(graph: Graph, address: Operand, /) -> Operand:
        halves = tuple(half for turn in _turns(name, 6) for half in instances.halves_of(turn))
        return graph.emit("ipv6_property", address, Constant(halves))

    return [lambda graph, address, /: graph.emit(
        "ip_property", address, Constant(tuple(_turns(name, 4)))), of_ipv6]


def _network(name: str) -> Handler:
    return lambda graph, /, address, strict=TRUE: graph.emit(name, address, strict)


def _packed(graph: Graph, address: Operand, /) -> Operand:
    return graph.emit("to_bytes", graph.emit("ip_number", address), Constant(4), FALSE, FALSE)


FUNCTIONS: dict[str, Handlers] = {
    "ipaddress:ip_address": [unary("ip_address"), unary("ipv6_address")],
    "ipaddress:ip_network": [_network("ip_network"), _network("ipv6_network")],
    **{f"ipaddress:IPv{version}Address": unary(f"ipv{version}_address") for version in (4, 6)},
    **{f"ipaddress:IPv{version}Network": _network(f"ipv{version}_network") for version in (4, 6)},
}
METHODS: dict[str, Handler] = {
    "supernet": lambda graph, network, /, *, new_prefix: graph.emit(
        "ip_supernet", network, new_prefix),
}
ATTRIBUTES: dict[str, Handlers] = {
    **{name: _property(name) for name in _PROPERTIES},
    **{name: unary(f"ip_{name}") for name in _PARTS},
    **{name: [unary(f"ip_{name}"), unary(f"ipv6_{name}")]
       for name in ("network_address", "prefixlen", "version")},
    "compressed": [unary("ip_text"), unary("ipv6_compressed")],
    "exploded": unary("ip_text"),
    "packed": _packed,
}
