"""ipaddress, for IPv4."""

import functools
import sys

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import FALSE, TRUE, Constant, Operand, Unsupported
from rddfs.compiler.stdlib.shorthand import Handler, unary

_ADDRESSES = range(2**32)
_PROPERTIES = """is_private is_global is_loopback is_multicast is_reserved is_link_local
    is_unspecified""".split()
_PARTS = "network_address broadcast_address netmask prefixlen num_addresses version".split()


@functools.cache
def _turns(name: str) -> tuple[int, ...]:
    """Where a property changes, starting from False. Even patch releases differ over that."""
    module = sys.modules.get("ipaddress")
    if module is None or not hasattr(module.IPv4Address, "_constants"):
        raise Unsupported(f"it reads the attribute {name}")
    edges = {0}
    for constant in vars(module.IPv4Address._constants).values():
        for each in constant if isinstance(constant, list) else [constant]:
            if isinstance(each, (module.IPv4Network, module.IPv4Address)):
                network = module.IPv4Network(each)
                edges |= {int(network[0]), int(network[-1]) + 1}

    turns: list[int] = []
    for edge in sorted(edges):
        if edge in _ADDRESSES and getattr(module.IPv4Address(edge), name) != len(turns) % 2:
            turns.append(edge)
    return tuple(turns)


def _property(name: str) -> Handler:
    return lambda graph, address, /: graph.emit("ip_property", address, Constant(_turns(name)))


def _network(name: str) -> Handler:
    return lambda graph, /, address, strict=TRUE: graph.emit(name, address, strict)


def _packed(graph: Graph, address: Operand, /) -> Operand:
    return graph.emit("to_bytes", graph.emit("ip_number", address), Constant(4), FALSE, FALSE)


FUNCTIONS: dict[str, Handler] = {
    "ipaddress:ip_address": unary("ip_address"),
    "ipaddress:IPv4Address": unary("ipv4_address"),
    "ipaddress:ip_network": _network("ip_network"),
    "ipaddress:IPv4Network": _network("ipv4_network"),
}
METHODS: dict[str, Handler] = {
    "supernet": lambda graph, network, /, *, new_prefix: graph.emit(
        "ip_supernet", network, new_prefix),
}
ATTRIBUTES: dict[str, Handler] = {
    **{name: _property(name) for name in _PROPERTIES},
    **{name: unary(f"ip_{name}") for name in _PARTS},
    **{name: unary("ip_text") for name in ("compressed", "exploded")},
    "packed": _packed,
}
