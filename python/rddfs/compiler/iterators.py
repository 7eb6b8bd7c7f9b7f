"""Functions that make or use up iterators. Each becomes part of a plain loop."""

import functools
from collections.abc import Callable

from rddfs.compiler.graph import Graph, Label
from rddfs.compiler.operands import (FALSE, MISSING, NONE, ONE, TRUE, ZERO, Body, Constant, Items,
                                     Lazy, Operand, Register, Unsupported, constant_of, is_none)


def iterate(graph: Graph, iterable: Operand, /) -> Operand:
    return Lazy(functools.partial(graph.loop, iterable))


def first(graph: Graph, iterator: Operand, default: Operand = MISSING, /) -> Operand:
    if not isinstance(iterator, Lazy):
        raise Unsupported("it calls next() on an iterator that it keeps")
    result, found = Register(), Label()
    graph.move(result, default)

    def take(item: Operand) -> None:
        graph.move(result, item)
        graph.jump(found)

    iterator.run(take)
    graph.add("bound", result)
    graph.place(found)
    return result


def quantifier(decisive: bool) -> Callable[..., Operand]:
    """any() is decided by a true item, and all() by a false one."""
    def quantify(graph: Graph, iterable: Operand, /) -> Operand:
        def decide(yes: Label, no: Label) -> None:
            def examine(item: Operand) -> None:
                undecided = Label()
                graph.branch(item, *((yes, undecided) if decisive else (undecided, no)))
                graph.place(undecided)

            graph.loop(iterable, examine)
            graph.jump(no if decisive else yes)

        return graph.choose(decide)

    return quantify


def _in_step(graph: Graph, iterables: tuple[Operand, ...],
             body: Callable[[list[Operand]], None]) -> None:
    """The first iterable drives the loop, and an item of each of the others is fetched in it."""
    cursors = [graph.emit("iterate", each) for each in iterables[1:]]
    done = Label()
    graph.loop(iterables[0],
               lambda item: body([item, *(graph.require(done, "next", each) for each in cursors)]))
    graph.place(done)


def zipped(graph: Graph, leader: Operand, /, *others: Operand) -> Operand:
    return Lazy(lambda body: _in_step(graph, (leader, *others), lambda items: body(Items(*items))))


def mapped(graph: Graph, function: Operand, leader: Operand, /, *others: Operand) -> Operand:
    return Lazy(lambda body: _in_step(graph, (leader, *others),
                                      lambda items: body(graph.call(function, items))))


def filtered(graph: Graph, function: Operand, iterable: Operand, /) -> Operand:
    def pass_on(body: Body, item: Operand) -> None:
        item = graph.settle(item)
        skip = Label()
        graph.require_true(skip, item if is_none(function) else graph.call(function, [item]))
        body(item)
        graph.place(skip)

    return Lazy(lambda body: graph.loop(iterable, functools.partial(pass_on, body)))


def numbered(graph: Graph, /, iterable: Operand, start: Operand = ZERO) -> Operand:
    def run(body: Body) -> None:
        counter = Register()
        # ~~ makes True an int, and bails out on all that is not one.
        graph.move(counter, start if start is ZERO
                   else graph.emit("invert", graph.emit("invert", start)))

        def number(item: Operand) -> None:
            body(Items(counter, item))
            graph.add("add", counter, ONE, out=counter)

        graph.loop(iterable, number)

    return Lazy(run)


def backward(graph: Graph, sequence: Operand, /) -> Operand:
    items = graph.emit("reversible", sequence)
    last = graph.emit("subtract", graph.emit("len", items), ONE)
    places = graph.emit("range", last, Constant(-1), Constant(-1))
    return Lazy(lambda body: graph.loop(
        places, lambda place: body(graph.emit("item", items, place))))


def flattened(graph: Graph, iterables: Operand, /) -> Operand:
    return Lazy(lambda body: graph.loop(iterables, lambda part: graph.loop(part, body)))


def _after_the_first(graph: Graph, iterable: Operand, previous: Register, started: Operand,
                     step: Callable[[Operand], Operand]) -> None:
    """Keeps the first item in `previous`, and then what `step` makes of each later one."""
    begun = Register()
    graph.move(begun, started)

    def take(item: Operand) -> None:
        item = graph.settle(item)
        graph.move(previous, graph.choose(functools.partial(graph.branch, begun),
                                          lambda: step(item), lambda: item))
        graph.move(begun, TRUE)

    graph.loop(iterable, take)


def reduced(graph: Graph, function: Operand, iterable: Operand, initial: Operand = MISSING,
            /) -> Operand:
    state = Register()
    graph.move(state, initial)
    _after_the_first(graph, iterable, state, FALSE if initial is MISSING else TRUE,
                     lambda item: graph.call(function, [state, item]))
    graph.add("bound", state)
    return state


def neighbours(graph: Graph, iterable: Operand, /) -> Operand:
    previous = Register()

    def step(body: Body, item: Operand) -> Operand:
        body(Items(previous, item))
        return item

    return Lazy(lambda body: _after_the_first(graph, iterable, previous, FALSE,
                                              functools.partial(step, body)))


def pairs(graph: Graph, /, iterable: Operand, r: Operand) -> Operand:
    """itertools.combinations(iterable, 2)"""
    if constant_of(r, int, "the size of a combination") != 2:
        raise Unsupported("it takes combinations other than pairs")
    pool = graph.emit("tuple", graph.consume(iterable))

    def with_later_ones(body: Body, entry: Operand) -> None:
        following, item = graph.unpack(entry, 2)
        graph.loop(graph.emit("slice", pool, following, NONE, NONE),
                   lambda other: body(Items(item, other)))

    return Lazy(lambda body: graph.loop(numbered(graph, pool, Constant(1)),
                                        functools.partial(with_later_ones, body)))
