"""What a function may do besides giving a result, whether it is lowered or not.

Each fact is true unless reading all the code that the function can reach shows that it is not.
"""

import ast
import functools
import gc
import sys
from collections.abc import Iterable
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from rddfs import LIBRARY
from rddfs.capture import bytecode, references
from rddfs.capture.fingerprint import Fingerprint
from rddfs.compiler import outside, source
from rddfs.compiler.operands import Unsupported
from rddfs.compiler.roles import Role
from rddfs.compiler.safety import effects, purity, survey
from rddfs.compiler.safety.survey import ARGUMENT, UNKNOWN, Survey, Value

_NOTHING = Value()
_ARITIES = {Role.NULLARY: 0, Role.BINARY: 2, Role.PARTITION: 2, None: 3}
_NETWORKS = {"ip_network", "IPv4Network", "IPv6Network"}  # native, yet open to new attributes
_TOLD_BY_EQUALITY = (type(None), bool, type(...), type(NotImplemented), type)


class Conduct(NamedTuple):
    changed: dict[int, object]  # the outside objects that it may change, by id
    leaked: dict[int, object]  # and those that may be in its result
    identities: frozenset[int]  # those that it uses which are equal only to themselves
    given: frozenset[int]  # all that may be in its result, whether they can change or not
    installed: tuple[FunctionType, ...]  # the functions of installed packages that were read
    changes_arguments: bool
    has_own_objects: bool  # it uses instances from outside itself
    keeps_state: bool = False  # what it does to a record may depend on the records before
    has_effects: bool = False  # running it twice would show, other than in accumulators
    is_opaque: bool = False  # it runs code that was not read
    compares_objects: bool = False  # with `is`, so a copy of an argument will not do
    compares_addresses: bool = False  # not even a copy of a text or a number
    has_finalisers: bool = False  # it matters when its objects are freed, or signals arrive
    changes_values: bool = False  # a named tuple or a frozen dataclass, which the machine copies


def _sees_closing(tree: ast.AST) -> bool:
    """Whether it has a generator that does something if it is dropped unfinished."""
    def catches(handler: ast.ExceptHandler) -> bool:
        names = {each.id for each in ast.walk(handler.type or ast.Name("BaseException"))
                 if isinstance(each, ast.Name)}
        return bool(names & {"GeneratorExit", "BaseException"}) and not all(
            isinstance(each, (ast.Pass, ast.Return)) for each in handler.body)

    return any(
        (isinstance(node, ast.With) or isinstance(node, ast.Try)
         and (node.finalbody or any(map(catches, node.handlers))))
        and any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in ast.walk(node))
        for node in ast.walk(tree))


def _is_never_copied(value: object) -> bool:
    kind: Any = type(value)
    return kind.__hash__ in (None, object.__hash__)


class _Reader:
    """Reads one function, with all that is nested in it. A method `_x` reads the node ast.X."""

    def __init__(self, facts: Survey, function: FunctionType) -> None:
        self.survey = facts
        self.function = function
        code = function.__code__
        self._outer = {*code.co_freevars, *bytecode.summarize(code).global_names}
        self._declared: set[str] = set()  # global or nonlocal
        self._imported: dict[str, Value] = {}
        self._yields = False
        self._result: str | None = "return"  # the variable for it; a nested function has none

    def read(self) -> None:
        try:
            tree = source.tree_of(self.function.__code__)
        except Unsupported:
            self._read_bytecode()
            return
        for parameter in ast.walk(tree.args):
            if isinstance(parameter, ast.arg):
                self._assign_name(parameter.arg, 0)
        self._body(tree)
        is_drained = any(each is self.function for each in self.survey.drained)
        if self._yields and not is_drained and _sees_closing(tree):
            self.survey.facts.add("has_finalisers")

    def _read_bytecode(self) -> None:
        """Without its source, anything that it names may meet anything else."""
        code, facts = self.function.__code__, self.survey
        own = effects.of([code], ())
        values = [self._outside(name) for name in self._outer]
        for value in values:  # which grows
            if isinstance(value.known, ModuleType) or hasattr(value.known, "__rddfs_constant__"):
                parts = [getattr(value.known, name, None) for name in own.names]
                values += [facts.outside(part) for part in parts
                           if not any(part is each.known for each in values)]
            else:
                facts.store(facts.let_go(value))
        facts.store(*(facts.variables[self.function, name] for name in code.co_varnames))
        facts.store(facts.parts(facts.heap))
        for name in own.names - self._outer:
            facts.store(*(facts.bind(member, Value(facts.heap))
                          for member in facts.members(name, True)))
        if own.changes or own.initialised:
            facts.changed |= facts.heap
        if own.assigned or own.augmented or own.imports or not all(
                purity.is_familiar_method(name) or facts.members(name, True) or any(
                    hasattr(each.known, name) for each in values)
                for name in own.names - self._outer):
            facts.give_up()
        if own.compares:
            facts.facts.update(("compares_objects", "compares_addresses"))
        self._assign_name("return", facts.heap)

    def _body(self, node: ast.Lambda | ast.FunctionDef) -> None:
        if isinstance(node, ast.Lambda):
            self._give(self.origins(node.body))
        else:
            for statement in node.body:
                self.value(statement)

    def value(self, node: ast.AST | None) -> Value:
        if node is None:
            return _NOTHING
        result: Value | None = getattr(self, f"_{type(node).__name__.lower()}", self._other)(node)
        return result or _NOTHING

    def origins(self, node: ast.AST | None) -> int:
        return self.survey.let_go(self.value(node))

    def _other(self, node: ast.AST) -> None:
        """A display, or anything else that may keep the values of its parts."""
        self.survey.store(*map(self.origins, ast.iter_child_nodes(node)))

    def _look(self, node: ast.AST) -> None:
        """For a node that keeps none of them."""
        for child in ast.iter_child_nodes(node):
            self.value(child)

    _expr = _if = _while = _assert = _try = _joinedstr = _formattedvalue = _unaryop = _look
    _slice = _raise = _match_case = _look

    # Variables

    def _outside(self, name: str) -> Value:
        free = self.function.__code__.co_freevars
        try:
            return self.survey.outside(references.free_variable(self.function, free.index(name))
                                       if name in free
                                       else references.global_variable(self.function, name))
        except (KeyError, ValueError):
            return _NOTHING

    def _name(self, node: ast.Name) -> Value:
        key, variables = (self.function, node.id), self.survey.variables
        outer = self._imported.get(node.id) or (
            self._outside(node.id) if node.id in self._outer else _NOTHING)
        return Value(variables[key] | self.survey.let_go(outer)) if key in variables else outer

    def _assign_name(self, name: str, origins: int) -> None:
        if name in self._declared and name in self._outer:
            self.survey.facts.update(("keeps_state", "has_effects"))
            self.survey.changed |= origins | self._outside(name).origins
        self.survey.variables[self.function, name] |= origins

    def _global(self, node: ast.Global | ast.Nonlocal) -> None:
        self._declared.update(node.names)

    _nonlocal = _global

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            path = getattr(node, "module", None) or alias.name
            module = None if getattr(node, "level", 0) else outside.module(path)
            if module is None:
                self.survey.give_up()
            elif isinstance(node, ast.ImportFrom):
                self._imported[alias.asname or alias.name] = self._member(Value(0, module.value),
                                                                          alias.name)
            else:
                package = path if alias.asname else path.partition(".")[0]
                self._imported[alias.asname or package] = Value(0, sys.modules[package])

    _importfrom = _import

    # Assignments

    def _bind(self, target: ast.AST | None, origins: int) -> None:
        facts = self.survey
        if isinstance(target, ast.Name):
            self._assign_name(target.id, origins)
        elif isinstance(target, (ast.Tuple, ast.List)):
            for part in target.elts:
                self._bind(part, facts.parts(origins))
        elif isinstance(target, ast.Starred):
            facts.store(origins)
            self._bind(target.value, 0)
        elif isinstance(target, (ast.Subscript, ast.Attribute)):
            owner = self.value(target.value)
            facts.store(origins, self.origins(getattr(target, "slice", None)))
            facts.changed |= owner.origins
            if isinstance(target, ast.Attribute):
                self._set_attribute(target, owner)

    def _set_attribute(self, target: ast.Attribute, owner: Value) -> None:
        """A class, a function or a module is the same for all records."""
        facts, spelt = self.survey, ast.unparse(target.value)
        for member in facts.members(target.attr, bool(owner.origins & ARGUMENT)):
            if isinstance(member, property):
                facts.store(owner.origins, facts.bind(member, owner))
        if (owner.known is not UNKNOWN or spelt == "cls" or spelt.startswith("type(")
                or spelt.endswith("__class__")
                or spelt != "self" and target.attr in facts.shared_names):
            facts.facts.update(("keeps_state", "has_effects"))
            facts.changed |= facts.heap

    def _assign(self, node: ast.Assign) -> None:
        origins = self.origins(node.value)
        for target in node.targets:
            self._bind(target, origins)

    def _annassign(self, node: ast.AnnAssign | ast.NamedExpr) -> Value:
        origins = self.origins(node.value)
        self._bind(node.target, origins)
        return Value(origins)

    _namedexpr = _annassign

    def _augassign(self, node: ast.AugAssign) -> None:
        old, facts = self.value(node.target), self.survey
        facts.store(facts.parts(self.origins(node.value)))
        if hasattr(type(old.known), "__rddfs_lend__"):
            return
        is_number = isinstance(node.value, ast.Constant) and not isinstance(node.op, ast.Mult)
        facts.changed |= old.origins & ARGUMENT if is_number else old.origins
        self._bind(node.target, 0)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self._bind(target, 0)

    def _for(self, node: ast.For | ast.comprehension) -> None:
        self._bind(node.target, self.survey.parts(self.origins(node.iter)))
        for field in "ifs", "body", "orelse":
            for child in getattr(node, field, ()):
                self.value(child)

    _comprehension = _for

    def _withitem(self, node: ast.withitem) -> None:
        had_finalisers = "has_finalisers" in self.survey.facts
        origins = self.origins(node.context_expr)
        if not had_finalisers and isinstance(node.context_expr, ast.Call) and self.value(
                node.context_expr.func).known is open:
            self.survey.facts.discard("has_finalisers")
        self.survey.store(origins)
        self._bind(node.optional_vars, self.survey.heap)

    def _excepthandler(self, node: ast.ExceptHandler) -> None:
        for each in *getattr(node.type, "elts", [node.type]), *node.body:
            self.value(each)
        if node.name:
            self._assign_name(node.name, 0)

    def _match(self, node: ast.Match) -> None:
        subject = self.origins(node.subject)
        for case in node.cases:
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self._assign_name(name, subject | self.survey.parts(subject))
                for attribute in getattr(pattern, "kwd_attrs", ()):
                    self._member(Value(subject | self.survey.heap), attribute)
            for child in case.guard, *case.body:
                self.value(child)

    # Functions

    def _give(self, origins: int) -> None:
        if self._result:
            self._assign_name(self._result, origins)
        else:
            self.survey.store(origins)

    def _return(self, node: ast.Return) -> None:
        self._give(self.origins(node.value))

    def _yield(self, node: ast.Yield) -> None:
        self._yields = True
        self._other(node)

    def _yieldfrom(self, node: ast.YieldFrom) -> None:
        self._yields = True
        self.survey.store(self.survey.parts(self.origins(node.value)))

    def _lambda(self, node: ast.Lambda | ast.FunctionDef) -> None:
        parameters = node.args
        decorators = getattr(node, "decorator_list", ())
        for each in *parameters.defaults, *parameters.kw_defaults, *decorators:
            self.survey.store(self.origins(each))
        for parameter in ast.walk(parameters):
            if isinstance(parameter, ast.arg):
                self._assign_name(parameter.arg, self.survey.heap)
        outer, self._result = self._result, None
        self._body(node)
        self._result = outer

    _functiondef = _lambda

    def _classdef(self, node: ast.AST) -> None:
        self.survey.give_up()
        self.survey.store(ARGUMENT)
        self._other(node)

    _asyncfunctiondef = _await = _classdef

    # Expressions

    def _constant(self, node: ast.Constant) -> Value:
        return Value(0, node.value)

    def _boolop(self, node: ast.BoolOp) -> Value:
        return Value(functools.reduce(int.__or__, map(self.origins, node.values)))

    def _ifexp(self, node: ast.IfExp) -> Value:
        self.value(node.test)
        return Value(self.origins(node.body) | self.origins(node.orelse))

    def _binop(self, node: ast.BinOp) -> None:
        self.survey.store(self.survey.parts(self.origins(node.left) | self.origins(node.right)))

    def _starred(self, node: ast.Starred) -> Value:
        return Value(self.survey.parts(self.origins(node.value)))

    def _dict(self, node: ast.Dict) -> None:
        for key, value in zip(node.keys, node.values):
            origins = self.origins(value)
            self.survey.store(self.origins(key), origins if key else self.survey.parts(origins))

    def _subscript(self, node: ast.Subscript) -> Value:
        self.value(node.slice)
        parts = self.survey.parts(self.origins(node.value))
        if not isinstance(node.slice, ast.Slice):
            return Value(parts)
        self.survey.store(parts)
        return Value(parts & ARGUMENT)  # An array's slice is a view.

    def _compare(self, node: ast.Compare) -> None:
        nodes = [node.left, *node.comparators]
        values = list(map(self.value, nodes))
        for kind, *sides in zip(node.ops, values, values[1:]):
            if isinstance(kind, (ast.Is, ast.IsNot)) and any(
                    each.origins & ARGUMENT for each in sides):
                self._compare_identities([each.known for each in sides
                                          if each.known is not UNKNOWN])

    def _compare_identities(self, known: list[Any]) -> None:
        if any(isinstance(each, _TOLD_BY_EQUALITY) or hasattr(type(each), "_member_map_")
               for each in known):
            return
        self.survey.facts.add("compares_objects")
        self.survey.identities.update(map(id, known))
        if not any(map(_is_never_copied, known)):
            self.survey.facts.add("compares_addresses")

    def _member(self, owner: Value, name: str) -> Value:
        facts, known = self.survey, owner.known
        if isinstance(known, (ModuleType, type, FunctionType)) or name in getattr(
                type(known), "__rddfs_constant__", ()):
            part = getattr(known, name, UNKNOWN)
            if part is not UNKNOWN:
                return facts.outside(part)
            if isinstance(known, ModuleType):
                facts.give_up()
        elif type(known) in facts.classes:
            if name in getattr(known, "__dict__", ()):
                return facts.outside(vars(known)[name])
            if type(method := getattr(type(known), name, None)) is FunctionType and (
                    references.class_member(type(known), name) is method):
                return Value(0, MethodType(method, known))

        if name in purity.CHANGING_METHODS:  # It may be called later.
            facts.changed |= owner.origins
        origins = facts.parts(owner.origins) | (owner.origins if name == "__dict__" else 0)
        for member in facts.members(name, bool(owner.origins & ARGUMENT)):
            origins |= facts.bind(member, owner)
        return Value(origins)

    def _attribute(self, node: ast.Attribute) -> Value:
        return self._member(self.value(node.value), node.attr)

    def _call(self, node: ast.Call) -> Value:
        facts, callee = self.survey, node.func
        arguments = [self.value(each) for each in node.args]
        keywords = {each.arg: self.value(each.value) for each in node.keywords if each.arg}
        spread = [self.origins(each.value) for each in node.keywords if not each.arg]
        if spread or ast.Starred in map(type, node.args):
            first = [*map(type, node.args), ast.Starred].index(ast.Starred)
            keywords[""] = Value(functools.reduce(
                int.__or__, [*map(facts.let_go, arguments[first:]), *map(facts.parts, spread)]))
            arguments = arguments[:first]

        if not isinstance(callee, ast.Attribute):
            return self._call_value(self.value(callee), arguments, keywords)
        owner = self.value(callee.value)
        if isinstance(owner.known, (ModuleType, type)) or type(owner.known) in facts.classes and (
                callee.attr in getattr(owner.known, "__dict__", ())
                or type(getattr(type(owner.known), callee.attr, None)) is FunctionType):
            return self._call_value(self._member(owner, callee.attr), arguments, keywords)
        return Value(facts.call_method(owner, callee.attr, arguments, keywords))

    def _call_value(self, callee: Value, arguments: list[Value],
                    keywords: dict[str, Value]) -> Value:
        code, known = self.function.__code__, callee.known
        if known is super and code.co_argcount:
            return Value(self.survey.variables[self.function, code.co_varnames[0]])
        if known is getattr and len(arguments) > 1 and type(arguments[1].known) is str:
            found = [self._member(arguments[0], arguments[1].known), *arguments[2:]]
            return Value(functools.reduce(int.__or__, map(self.survey.let_go, found)))
        if known is getattr:
            self.survey.give_up()
        if known is open or survey.package_of(known) in ("weakref", "tempfile", "signal"):
            self.survey.facts.add("has_finalisers")
        return Value(self.survey.call(callee, arguments, keywords))


def _drained(function: Any) -> list[object]:
    """A step takes all that its function yields, and so does a wrapper of ours."""
    if type(function) is not FunctionType or not function.__code__.co_filename.startswith(LIBRARY):
        return [function]
    return [function, *gc.get_referents(*function.__closure__ or ())]


def _survey(function: object, arguments: int, classes: Iterable[type],
            open_tuples: bool) -> Conduct:
    facts, before = Survey(classes), None
    callee, result = facts.outside(function), 0
    facts.drained = _drained(function)
    while before != (before := facts.state()):  # One more round gives the last result.
        result |= facts.call(callee, [Value(ARGUMENT)] * arguments, {})
        facts.call_loose()
        for each in list(facts.functions):
            _Reader(facts, each).read()

    read = effects.of([each.__code__ for each in facts.functions], ())
    if read.forces_attributes or read.sets_attributes and (open_tuples or read.names & _NETWORKS):
        facts.facts.add("changes_values")
        facts.facts.update(("keeps_state", "has_effects") if facts.instances else ())
    if facts.changed & ~ARGUMENT:
        facts.facts.update(("keeps_state", "has_effects"))
    leaked = facts.objects(result | facts.heap)
    return Conduct(facts.objects(facts.changed), leaked, frozenset(facts.identities),
                   frozenset({*facts.given, *leaked}),
                   tuple(filter(survey.is_installed, facts.functions)),
                   bool(facts.changed & ARGUMENT),
                   bool(facts.instances) or "is_opaque" in facts.facts,
                   **dict.fromkeys(facts.facts, True))


def of(function: object, role: Role | None, classes: Iterable[type] = (),
       open_tuples: bool = False) -> Conduct:
    """`classes` are the user's, of which its arguments may be instances. `open_tuples` says that
    it may meet a named tuple which can be given attributes."""
    while True:
        try:
            return _survey(function, _ARITIES.get(role, 1), classes, open_tuples)
        except survey.TooLarge as package:
            survey.too_large.add(package.args[0])
        except Exception:  # It is nested too deeply, or one of its objects refuses a look.
            reached = effects.state_of(function)
            changed = {key: value for key, value in reached.items() if isinstance(key, int)}
            return Conduct(changed, changed, frozenset(), frozenset(), (), True, True, True, True,
                           True, True, True, True)


def effects_of(reach: Fingerprint, own: Conduct) -> effects.Effects:
    """Of all the code that a function reaches."""
    installed = [function.__code__ for function in own.installed]
    may_change_anything = reach.is_partial or own.changes_values and own.has_own_objects
    names = reach.names | (effects.ANYTHING.names if may_change_anything else set())
    if own.is_opaque and any(map(outside.is_plain_object, own.changed.values())):
        names |= {"setattr"}  # which code that was not read may do to what it is given
    return effects.of([*reach.codes(), *installed], names)._replace(
        is_opaque=own.is_opaque or any("ExceptionGroup" in name for name in names),
        changed=frozenset(own.changed), installed=frozenset(installed))
