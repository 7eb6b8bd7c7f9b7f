"""Functions that make or use up iterators. Each becomes part of a plain loop."""

import ast
import functools
import operator
from collections.abc import Callable

from rddfs.compiler import calls, operators
from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, MISSING, NONE, ONE, TRUE, ZERO, Body, Constant, Items,
                                     Lazy, Operand, Register, Unsupported, is_none)


def unless_missing(graph: Graph, value: Register, raising: str) -> Register:
    """`raising` is a call that raises the right exception, which is no reason to report."""
    missing, found = Label(), Label()
    graph.require(missing, "bound", value)
    graph.jump(found)
    graph.place(missing)
    graph.call_out(f"raise {raising}", [], reason="it finds an iterator empty")
    graph.end("finish")  # not reached
    graph.place(found)
    return value


def _take_one(graph: Graph, iterator: Lazy, result: Register) -> None:
    found = Label()

    def take(item: Operand) -> None:
        graph.move(result, item)
        graph.jump(found)

    graph.loop(iterator, take)
    graph.place(found)


def first(graph: Graph, iterator: Operand, default: Operand = MISSING, /) -> Operand:
    if not isinstance(iterator, Lazy):
        raise Unsupported("it calls next() on an object")
    result = Register()
    graph.move(result, default)
    _take_one(graph, iterator, result)
    return unless_missing(graph, result, "next(iter(()))") if default is MISSING else result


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


def resumable(graph: Graph, iterable: Operand) -> Lazy:
    """An iterator from which one item at a time can be taken."""
    iterator = graph.iterator(iterable)
    return iterator if iterator.resumes else graph.iterator(graph.settle(iterator))


def _in_step(graph: Graph, function: object, before: list[Operand], iterables: list[Operand],
             combine: Callable[[list[Operand]], Operand]) -> Lazy:
    """The first iterable drives the loop, and an item of each of the others is fetched in it."""
    leader = graph.iterator(iterables[0])
    others = [resumable(graph, each) for each in iterables[1:]]

    def run(body: Body) -> None:
        done = Label()

        def turn(item: Operand) -> None:
            items = [graph.copy(item) if others else item]
            for other in others:
                items.append(taken := Register())
                graph.move(taken, MISSING)
                _take_one(graph, other, taken)
                graph.require(done, "bound", taken)
            with graph.catching_stop(lambda _: graph.jump(done)):
                combined = combine(items)
            body(combined)

        graph.loop(leader, turn)
        graph.place(done)

    return graph.lazy(run, _real(graph, function, *before, leader, *others), resumes=leader.resumes)


def _real(graph: Graph, function: object, *arguments: Operand) -> Callable[[], Operand]:
    return lambda: calls.by_python(graph, "{0}", Constant(function), arguments, {},
                                   "it uses an iterator as a value")


def zipped(graph: Graph, leader: Operand, /, *others: Operand) -> Operand:
    return _in_step(graph, zip, [], [leader, *others], lambda items: Items(*items))


def mapped(graph: Graph, function: Operand, leader: Operand, /, *others: Operand) -> Operand:
    return _in_step(graph, map, [function], [leader, *others],
                    lambda items: graph.call(function, items))


def filtered(graph: Graph, function: Operand, iterable: Operand, /) -> Operand:
    if isinstance(function, Register):
        raise Unsupported("a filter's function may be None")
    source = graph.iterator(iterable)

    def run(body: Body) -> None:
        done = Label()

        def pass_on(item: Operand) -> None:
            item, skip = graph.settle(item), Label()
            with graph.catching_stop(lambda _: graph.jump(done)):
                graph.require_true(skip,
                                   item if is_none(function) else graph.call(function, [item]))
            body(item)
            graph.place(skip)

        graph.loop(source, pass_on)
        graph.place(done)

    return graph.lazy(run, _real(graph, filter, function, source), resumes=source.resumes)


def _integer(graph: Graph, value: Operand) -> Operand:
    if isinstance(value, Constant) and type(value.value) is int:
        return value
    # ~~ makes True an int, and fails on all that is not one.
    return graph.operation("{0}({1})", [Constant(operator.index), value],
                           lambda: graph.emit("invert", graph.emit("invert", value)))


def _counter(graph: Graph, start: Operand, step: Operand) -> tuple[Register, Callable[[], Operand]]:
    """A register, and what takes a number from it."""
    following = Register()
    graph.move(following, start)

    def take() -> Operand:
        number = graph.copy(following)
        graph.move(following, operators.arithmetic(graph, ast.Add, following, step))
        return number

    return following, take


def numbered(graph: Graph, /, iterable: Operand, start: Operand = ZERO) -> Operand:
    source = graph.iterator(iterable)
    _, take = _counter(graph, _integer(graph, start), ONE)
    return graph.lazy(lambda body: graph.loop(source, lambda item: body(Items(take(), item))))


def counting(graph: Graph, /, start: Operand = ZERO, step: Operand = ONE) -> Operand:
    """itertools.count(), of ints."""
    if not all(isinstance(each, Register) or type(getattr(each, "value", "")) is int
               for each in (start, step)):
        raise Unsupported("it counts in something other than ints")
    _, take = _counter(graph, start, step)

    def run(body: Body) -> None:
        with graph.repeating():
            graph.add("loop")
            body(take())

    counter = graph.lazy(run, resumes=True)
    counter.make = _refuse_counter
    return counter


def _refuse_counter() -> Operand:
    raise Unsupported("it uses itertools.count() as a value")


def backward(graph: Graph, sequence: Operand, /) -> Operand:
    return graph.iterator_at(graph.primitive("reversed({0})", "reversed", sequence))


def flattened(graph: Graph, iterables: Operand, /) -> Operand:
    return graph.lazy(lambda body: graph.loop(iterables, lambda part: graph.loop(part, body)))


def grouped(graph: Graph, /, iterable: Operand, key: Operand = NONE) -> Operand:
    """itertools.groupby(). The groups and the loop over them take turns at one item in hand."""
    if isinstance(key, Register):
        raise Unsupported("the key of groupby() may be None")
    source, item, rank, wanted = resumable(graph, iterable), Register(), Register(), Register()
    for register in item, wanted:
        graph.move(register, MISSING)

    def fetch(ended: Label) -> None:
        empty, full = Label(), Label()
        graph.require(empty, "bound", item)
        graph.jump(full)
        graph.place(empty)
        taken = Register()
        graph.move(taken, MISSING)
        _take_one(graph, source, taken)
        graph.require(ended, "bound", taken)
        with graph.catching_stop(lambda _: graph.jump(ended)):
            graph.move(rank, taken if is_none(key) else graph.call(key, [taken]))
        graph.move(item, taken)
        graph.place(full)

    def run_group(body: Body) -> None:
        with graph.repeating() as ended:
            fetch(ended)
            graph.require_true(ended, operators.contains(graph, Items(wanted), rank))
            member = graph.copy(item)
            graph.move(item, MISSING)
            body(member)

    def run(body: Body) -> None:
        with graph.repeating() as ended:
            new = Label()
            fetch(ended)
            graph.require(new, "bound", wanted)
            graph.require_true(new, operators.contains(graph, Items(wanted), rank))
            graph.move(item, MISSING)  # It is left over from the group before.
            graph.jump(skipped := Label())
            graph.place(new)
            graph.move(wanted, rank)
            body(Items(graph.copy(wanted), graph.lazy(run_group, resumes=True)))
            graph.place(skipped)

    return graph.lazy(run)


def _after_the_first(graph: Graph, iterable: Operand, previous: Register, started: Operand,
                     step: Callable[[Operand], Operand]) -> None:
    """Keeps the first item in `previous`, and then what `step` makes of each later one."""
    begun = Register(is_bool=True)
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
    if not isinstance(iterable, Lazy):
        iterable = graph.iterator_at(graph.primitive("to_reduce({0})", "iterate", iterable))
    _after_the_first(graph, iterable, state, FALSE if initial is MISSING else TRUE,
                     lambda item: graph.call(function, [state, item]))
    return unless_missing(graph, state, "functools.reduce(max, ())")


def best(graph: Graph, name: str, candidates: Operand, key: Operand, default: Operand) -> Operand:
    """For min() and max(): the first of the items whose key no later one beats."""
    found, found_rank, started = Register(), Register(), Register(is_bool=True)
    graph.move(found, default)
    graph.move(started, FALSE)

    def consider(item: Operand) -> None:
        item = graph.settle(item)
        rank = item if is_none(key) else graph.settle(graph.call(key, [item]))
        take, skip = Label(), Label()
        graph.require_true(take, started)
        graph.branch(operators.compare(graph, ast.Lt if name == "min" else ast.Gt, rank, found_rank,
                                       True), take, skip)
        graph.place(take)
        for target, source in ((found, item), (found_rank, rank), (started, TRUE)):
            graph.move(target, source)
        graph.place(skip)

    graph.loop(candidates, consider)
    return unless_missing(graph, found, f"{name}(())")
