"""Writes operations: the machine's attempts at each, and the call-out that is sure to do it."""

import abc
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from rddfs import _engine
from rddfs.compiler import constants, sites
from rddfs.compiler.flow import Flow, Instruction, Label
from rddfs.compiler.operands import (FALSE, MISSING, TRUE, Body, Collected, Constant, Items,
                                     Keywords, Lazy, Operand, Register, Spread, Unsupported,
                                     Virtual)
from rddfs.compiler.safety import survey
from rddfs.compiler.safety.effects import Effects
from rddfs.compiler.sites import Access, Catch, Context, Site
from rddfs.worker.callouts import Candidates, Guard

Attempt = Callable[[], Operand]
T = TypeVar("T")

_MOST_UNROLLED = 8
_STOPPING = {"next", "__next__", "StopIteration"}
_LOGGING = {"exception", "exc_info"}

_TYPE_NAMES = [path.partition(":")[2] for path in _engine.TYPES]


class NeedsObject(Exception):
    """Start again, and have this variable, exception or call be a real one from the first."""


class Graph(Flow, abc.ABC):
    def __init__(self, effects: Effects, real_variables: set[str]) -> None:
        super().__init__()
        self.effects = effects  # of all the code that may run in the task
        self.real_variables = real_variables
        self.context = Context()
        self.line = 0
        self.changes: list[Instruction] = []  # that alter their first operand in place
        self.guards: dict[object, Guard] = {}
        self.assumed: dict[str, tuple[object, bool]] = {}  # what Effects.may_assign() was asked
        self.settled: set[int] = set()  # and what Effects.may_change() was
        self.candidates: list[Constant] = []  # the patterns that a register may hold
        self.callees: list[Constant] = []  # and the functions
        self.callable_fields: set[str] = set()  # the names under which rules have those
        self.searched = 0  # parts of tables, for them
        self.calls: dict[object, Any] = {}  # that are being written, with any Subroutine of theirs
        self.imports: list[Constant] = []  # modules that a worker must have loaded
        self.reads_partition = False  # so an iterator may be as long as that
        self.reads_unbound = False  # some variable may not have been assigned when it is read
        self.is_prompt = False  # what is made now is used up before any variable changes
        self._used: list[tuple[Lazy, int]] = []

    @abc.abstractmethod
    def call(self, function: Operand, arguments: Sequence[Operand],
             keywords: Keywords | None = None, into: Body | None = None) -> Operand:
        """Writes the code of a call. `into` is given the result, wherever there is one."""

    @abc.abstractmethod
    def truths(self, value: Operand) -> list[Attempt]:
        """Attempts at bool(value) that need to know the user's classes."""

    def is_settled(self, value: object) -> bool:
        """Whether no code of the task changes an outside object. The form then relies on that."""
        if type(value) is Candidates:
            return True
        parts = survey.changeable_parts(value)
        if parts is None or self.effects.may_change(parts):
            return False
        self.settled |= parts
        return True

    # Instructions

    def add(self, name: str, *operands: Operand, out: Register | None = None) -> Instruction:
        return self.append_native(name, [self.settle(operand) for operand in operands], out)

    def emit(self, name: str, *operands: Operand) -> Register:
        out = Register()
        self.add(name, *operands, out=out)
        return out

    def certainly(self, name: str, *operands: Operand) -> Register:
        """An instruction that cannot fail on these operands."""
        out = Register()
        self.append(name, [self.settle(operand) for operand in operands], out, None)
        return out

    def change(self, name: str, target: Operand, *operands: Operand) -> Register:
        if isinstance(target, Constant) and not constants.is_plain(target.value):
            raise Unsupported(f"it changes a {type(target.value).__name__} outside itself")
        out = Register()
        self.changes.append(self.add(name, target, *operands, out=out))
        return out

    def move(self, target: Register, source: Operand) -> None:
        self.add("move", source, out=target)

    def copy(self, source: Operand) -> Operand:
        """The same value, safe from later assignments."""
        if isinstance(source, Items):
            return Items(*map(self.copy, source.items))
        if not isinstance(source, Register) or source.cls or source is MISSING:
            return source
        target = Register(is_bool=source.is_bool, is_record=source.is_record)
        self.move(target, source)
        return target

    def end(self, name: str, *operands: Operand) -> None:
        self.add(name, *operands)
        self.stop()

    def settle(self, operand: Operand) -> Operand:
        """The same as a register or a constant."""
        if isinstance(operand, (Register, Constant)):
            return operand
        if isinstance(operand, Items):
            return self.emit("pair" if len(operand.items) == 2 else "build_tuple", *operand.items)
        if not isinstance(operand, Virtual) or operand.make is None or self.on_failure:
            raise Unsupported(f"it uses {getattr(operand, 'what', 'an iterator')} as a value")
        if operand.variable and operand.variable not in self.real_variables:
            raise NeedsObject(operand.variable)  # It has to be the same object each time.
        if isinstance(operand, Lazy):
            self._use(operand)
        return operand.make()

    @contextmanager
    def within(self, context: Context, line: int) -> Iterator[None]:
        outer = self.context, self.line
        self.context, self.line = context, line
        try:
            yield
        finally:
            self.context, self.line = outer

    def here(self, body: Body) -> Body:
        """The same, but written as if it stood here, wherever it is called from."""
        context, line = self.context, self.line

        def placed(value: Operand) -> None:
            with self.within(context, line):
                body(value)

        return placed

    # Operations

    def site(self, text: str, reason: str, access: Access = Access.READS,
             externals: Sequence[Constant] = (), scope: Constant | None = None,
             is_fallback: bool = False) -> Site:
        catch, callers, path, name, _ = self.context
        is_logged = catch and catch.is_written and self.effects.names & _LOGGING
        place = path or __file__, self.line, name  # What a step does is on no line of the user's.
        return Site(text, externals, scope, (*callers, place), reason, access, is_fallback,
                    catch.caught if catch and is_fallback else 0,
                    len(callers) - catch.callers if catch and is_logged else 0)

    def _settle_argument(self, operand: Operand) -> Operand:
        if isinstance(operand, Spread):
            return Spread(self._settle_argument(operand.value), operand.stars)
        return operand if isinstance(operand, Collected) else self.settle(operand)

    def call_out(self, text: str, operands: Sequence[Operand], access: Access = Access.READS, *,
                 reason: str = "", scope: Constant | None = None, is_fallback: bool = False,
                 out: Register | None = None) -> Register:
        """Has CPython run `text`, in which {0}, {1} ... are the operands."""
        reason = reason or sites.reason_for(text, operands)
        if self.on_failure:
            raise Unsupported(reason)
        if self.context.handled and access != Access.READS and not is_fallback:
            text = sites.while_handling(text, len(operands))
            operands = [*operands, self.handled()]
        spelling = sites.spell([self._settle_argument(each) for each in operands])
        out = out or Register()
        catch = self.context.catch
        instruction = self.append("call_out", spelling.given, out, catch and catch.label)
        instruction.site = self.site(text.format(*spelling.words), reason,
                                     Access.USER if spelling.runs_user_code else access,
                                     spelling.externals, scope, is_fallback)
        return out

    def handled(self) -> Operand:
        """The exception that is being handled, as an object."""
        if self.context.handled is None:
            raise Unsupported("it has a bare `raise` outside its `except`")
        if self.context.handled.unmade:
            raise NeedsObject(self.context.handled.unmade)
        return self.context.handled.failure

    def attempt(self, code: Callable[[], T], failed: Label) -> T:
        """Writes code that has no effect if it fails. Takes it back if it is unsupported."""
        checkpoint = self.checkpoint()
        outer, self.on_failure = self.on_failure, failed
        try:
            return code()
        except Unsupported:
            self.roll_back(checkpoint)
            raise
        finally:
            self.on_failure = outer

    def supports(self, attempt: Attempt) -> bool:
        """Whether it could be written. The caller takes it back."""
        try:
            self.attempt(attempt, Label())
        except Unsupported:
            return False
        return True

    def unless_unsupported(self, code: Callable[[], Operand],
                           otherwise: Callable[[str], Operand]) -> Operand:
        """`otherwise` is given the reason."""
        checkpoint, context, line = self.checkpoint(), self.context, self.line
        used = len(self._used)
        try:
            return code()
        except Unsupported as refusal:
            self.roll_back(checkpoint)
            self.context, self.line = context, line
            while len(self._used) > used:
                iterator, depth = self._used.pop()
                iterator.depth = depth
            return otherwise(str(refusal))

    def operation(self, text: str, operands: Sequence[Operand], *attempts: Attempt,
                  access: Access = Access.READS, reason: str = "",
                  is_bool: bool = False) -> Operand:
        """The first of the attempts that does not fail, or else a call-out.

        `access` is for a call-out that has no attempt before it. Within another attempt there is no
        call-out, and that one fails instead.
        """
        result, done = Register(is_bool=is_bool), Label()
        changes = len(self.changes)
        tried = False
        for attempt in attempts:
            failed = Label()
            try:
                value = self.attempt(attempt, failed)
            except Unsupported as refusal:
                reason = reason or str(refusal)
                continue
            if failed.known is None and not tried:
                return value
            tried = True
            self.move(result, value)
            self.jump(done)
            self.place(failed)

        if tried and self.on_failure:
            self.jump(self.on_failure)
        elif tried:
            access = Access.LIBRARY if len(self.changes) > changes else Access.READS
            self.call_out(text, operands, access, is_fallback=True, out=result)
        else:
            self.call_out(text, operands, access, reason=reason, out=result)
        self.place(done)
        return result

    def primitive(self, text: str, name: str, *operands: Operand, changes: bool = False) -> Operand:
        """An operation that is one instruction, with the same operands."""
        settled = [self.settle(each) for each in operands]
        write: Callable[..., Operand] = self.change
        if not changes:
            write = self.emit
        return self.operation(text, settled, lambda: write(name, *settled), access=Access.LIBRARY)

    def guarded(self, check: Callable[[], T], then: Callable[[T], Operand],
                otherwise: Callable[[], Operand]) -> Operand:
        """Goes on with what an attempt has found out, or else in a way that needs nothing."""
        failed, done, result = Label(), Label(), Register()
        try:
            found = self.attempt(check, failed)
        except Unsupported:
            return otherwise()
        if failed.known is None:
            return then(found)
        self.move(result, then(found))
        self.jump(done)
        self.place(failed)
        self.move(result, otherwise())
        self.place(done)
        return result

    def throw(self, failure: Operand) -> None:
        """Raises an exception that was caught."""
        catch = self.context.catch
        self.append("raise", [failure], None, catch and catch.label)
        self.stop()

    @contextmanager
    def catching_stop(self, handle: Body) -> Iterator[None]:
        """For the code of an iterator, from which a StopIteration does not simply come out."""
        if not self.effects.names & _STOPPING:
            yield
            return

        outer, raised, other, done = self.context, Label(), Label(), Label()
        catch = Catch(raised, outer.catch.caught if outer.catch else 0, outer.in_try,
                      outer.catch.callers if outer.catch else 0)
        with self.within(outer._replace(catch=catch), self.line):
            yield
        self.jump(done)
        self.place(raised)
        failure = self.emit("catch")
        self.require_true(other, self.operation(
            "isinstance({0}, {1})", [failure, Constant(StopIteration)],
            lambda: self.emit("is_raised", failure, Constant(0)), is_bool=True))
        handle(failure)
        self.place(other)
        self.throw(failure)
        self.place(done)

    def in_generator(self) -> AbstractContextManager[None]:
        def handle(stop: Operand) -> None:
            self.call_out("raise RuntimeError('generator raised StopIteration') from {0}", [stop])
            self.end("finish")  # not reached

        return self.catching_stop(handle)

    # Conditions

    def require(self, otherwise: Label, name: str, *operands: Operand) -> None:
        """Goes on if the test holds."""
        self.add(name, *operands).other = self.reach(otherwise)

    def test(self, name: str, *operands: Operand) -> Operand:
        def decide(yes: Label, no: Label) -> None:
            self.require(no, name, *operands)
            self.jump(yes)

        return self.choose(decide)

    def has_type(self, value: Operand, *names: str) -> Operand:
        """Whether its type has one of these names. It fails for a type that the machine lacks."""
        out = Register(is_bool=True)
        mask = sum(1 << number for number, name in enumerate(_TYPE_NAMES) if name in names)
        self.add("has_type", value, Constant(mask), out=out)
        return out

    def branch(self, condition: Operand, yes: Label, no: Label) -> None:
        if isinstance(condition, Constant) and (constants.is_plain(condition.value)
                                                or sites.is_code(condition.value)):
            self.jump(yes if condition.value else no)
            return
        value = self.settle(condition)
        if not (isinstance(value, Register) and value.is_bool):
            value = self.operation("bool({0})", [value], lambda: self.test("true", value),
                                   *self.truths(value), is_bool=True)
        self.append("true", [value], None, None).other = self.reach(no)
        self.jump(yes)

    def require_true(self, otherwise: Label, condition: Operand) -> None:
        passed = Label()
        self.branch(condition, passed, otherwise)
        self.place(passed)

    def require_false(self, otherwise: Label, condition: Operand) -> None:
        passed = Label()
        self.branch(condition, otherwise, passed)
        self.place(passed)

    def choose(self, decide: Callable[[Label, Label], None],
               if_yes: Callable[[], Operand] | None = None,
               if_no: Callable[[], Operand] | None = None) -> Operand:
        """Without alternatives it gives True or False."""
        yes, no, done = Label(), Label(), Label()
        decide(yes, no)
        result = Register(is_bool=not if_yes)
        for label, alternative, other in ((yes, if_yes or (lambda: TRUE), no),
                                          (no, if_no or (lambda: FALSE), yes)):
            self.place(label)
            if other.known is None:
                return alternative()
            if self.reachable:
                self.move(result, alternative())
                self.jump(done)
        self.place(done)
        return result

    def negate(self, condition: Operand) -> Operand:
        return self.choose(lambda yes, no: self.branch(condition, no, yes))

    def check(self, condition: Operand) -> None:
        """Fails the attempt unless the condition holds."""
        yes, no = Label(), Label()
        self.branch(condition, yes, no)
        self.place(no)
        self.end("raise", MISSING)
        self.place(yes)

    # Iteration

    def lazy(self, run: Callable[[Body], None], make: Callable[[], Operand] | None = None, *,
             resumes: bool = False) -> Lazy:
        iterator = Lazy(run, make, resumes=resumes)
        iterator.depth = self.depth
        return iterator

    def _use(self, iterator: Lazy) -> None:
        if iterator.resumes:
            return
        if iterator.depth != self.depth:
            if iterator.variable and iterator.variable not in self.real_variables:
                raise NeedsObject(iterator.variable)
            raise Unsupported("it uses an iterator more than once")
        self._used.append((iterator, iterator.depth))
        iterator.depth = None

    def iterator(self, iterable: Operand) -> Lazy:
        """iter(iterable)"""
        if isinstance(iterable, Lazy):
            return iterable
        return self.iterator_at(self.primitive("iter({0})", "iterate", iterable))

    def iterator_at(self, cursor: Operand) -> Lazy:
        """Of a register that alone holds a cursor, or holds a real iterator."""
        assert isinstance(cursor, Register)
        register = cursor

        def run(body: Body) -> None:
            with self.repeating() as done:
                item, catch = Register(), self.context.catch
                step = self.append("next", [cursor], item, catch and catch.label)
                step.site = self.site("", "it iterates over an object", is_fallback=True)
                step.other = self.reach(done)
                body(item)

        return self.lazy(run, lambda: self.copy(self.call_out(
            "{0}", [cursor], reason="it uses an iterator as a value", out=register)), resumes=True)

    def loop(self, iterable: Operand, body: Body) -> None:
        if isinstance(iterable, Items) and len(iterable.items) <= _MOST_UNROLLED:
            for part in [self.copy(part) for part in iterable.items]:
                body(part)
            return

        iterator, placed, depth = self.iterator(iterable), self.here(body), self.depth
        self._use(iterator)

        def turn(item: Operand) -> None:
            inner, self.depth = self.depth, max(self.depth, depth + 1)
            placed(item)
            self.depth = inner

        iterator.run(turn)

    def collect(self, iterable: Operand, most: int | None = None) -> Operand:
        """A new list of the items. Of an iterator, it takes no more than `most`."""
        if not isinstance(iterable, Lazy):
            return self.primitive("list({0})", "list", iterable)
        items, full = self.emit("build_list"), Label()

        def take(item: Operand) -> None:
            self.primitive("{0}.append({1})", "append", items, item)
            if most:
                size = self.certainly("len", items)
                self.append("less", [size, Constant(most)], None, None).other = self.reach(full)

        self.loop(iterable, take)
        self.place(full)
        return items

    def consume(self, iterable: Operand) -> Operand:
        """For a primitive that is about to use up the iterable."""
        if isinstance(iterable, Lazy) and self.on_failure:
            raise Unsupported("it passes on an iterator")
        if isinstance(iterable, Lazy):
            return self.collect(iterable)
        return iterable.items if isinstance(iterable, Collected) else iterable

    def unpack(self, source: Operand, count: int) -> list[Operand]:
        parts = static_items(source)
        if parts is not None and len(parts) == count:
            return [self.copy(part) for part in parts]

        names = "".join(f"item{place}, " for place in range(count))
        if isinstance(source, Lazy) and not self.on_failure:
            source = Collected(self.collect(source, count + 1))
        whole = self.settle(self.consume(source))
        items = self.operation(f"[{names}] = {{0}}\n({names})",
                               [source if isinstance(source, Collected) else whole],
                               lambda: self.emit("unpack", whole, Constant(count)))
        return [self.known_item(items, place) for place in range(count)]

    def known_item(self, items: Operand, place: int) -> Register:
        """Of a tuple or list that is sure to be native, and long enough."""
        return self.certainly("item", items, Constant(place))


def discard(result: object) -> None:
    """Lets a lambda be a Body."""


def static_items(operand: Operand) -> Sequence[Operand] | None:
    """The items of a tuple whose length is known now."""
    if isinstance(operand, Constant) and type(operand.value) is tuple:
        if constants.is_plain(operand.value):
            return [Constant(item) for item in operand.value]
    return operand.items if isinstance(operand, Items) else None
