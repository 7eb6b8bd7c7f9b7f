"""A driver process: runs one script, for a mount or for rddfs-submit."""

import atexit
import errno
import gc
import os
import signal
import sys
import threading
import traceback
from types import ModuleType
from typing import Any

from pyspark import SparkContext
from pyspark.operations import sampling, saving
from rddfs import LIBRARY
from rddfs.base import channel
from rddfs.base.protocol import Message
from rddfs.capture import classes, environment, modules
from rddfs.driver import pictures, script, script_result, shell_script, sql_script
from rddfs.driver.program_output import ProgramOutput
from rddfs.graph import actions, rejects, step_function
from rddfs.observe import clock
from rddfs.worker import error_hints, errors

# By default, collecting many records spends most of its time looking for cycles among them.
YOUNG_OBJECTS = 50_000

EXIT_FAILURE = 1
EXIT_BY_SIGNAL = 128


def main(submitted: bool) -> int:
    """Gives the process's exit status."""
    fields: list[Any] = channel.receive()[1]
    path, source, seed, _, *arguments = fields
    path = os.fsdecode(path) or errors.ENGINE_SCRIPT
    sys.argv = [os.fsdecode(argument) for argument in arguments] or [path]

    gc.set_threshold(YOUNG_OBJECTS)
    classes.in_driver = True
    saving.writes_files = submitted
    if not submitted:
        sampling.seeds.fix(seed)
        pictures.prepare(path)
    environment.mark_start()
    module = script.new_main(path, sc=SparkContext.getOrCreate())
    return (_run_program if submitted else _run_dataset)(module, path, source)


def _define(result: script_result.Result, with_rejects: bool) -> list[int]:
    """Gives the fields of Message.RESULT."""
    records = result.records.define()
    parts = [field for part, step in result.parts() for field in (part, step.define())]
    listings = [step.define() for step in rejects.listings()] if with_rejects else []
    actions.flush_output()
    return [records, len(listings), *listings, *parts]


def _finish() -> None:
    """Does now what Python would do at exit, since that may print a part of the result."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    actions.flush_output()


def _evaluate(module: ModuleType, path: str, source: bytes) -> script_result.Result | None:
    """None in a child that the script forked, which has no say."""
    if path.endswith(shell_script.SUFFIX):
        return shell_script.define(path, source, sys.argv[1:])
    if path.endswith(sql_script.SUFFIX):
        return sql_script.define(path, source, sys.argv[1:])

    driver, output = os.getpid(), ProgramOutput()
    last = script.run(module, path, source)
    early = script_result.before_exit(last, path, output) if os.getpid() == driver else None
    _finish()
    if os.getpid() != driver:
        return None
    return early or script_result.of_script(last, source, output)


def _run_dataset(module: ModuleType, path: str, source: bytes) -> int:
    driver, arguments = os.getpid(), sys.argv[1:]
    try:
        if result := _evaluate(module, path, source):
            step_ids = _define(result, with_rejects=True)
            step_function.offer_classes(os.path.basename(path).removesuffix(".py"), arguments)
            clock.report_use(path, source, modules.paths_in_use())
            channel.request(Message.RESULT, *step_ids)
        return 0
    except BaseException as error:
        actions.flush_output()
        if os.getpid() == driver:
            channel.send(Message.ERROR, *_explain(error, source))
        return EXIT_FAILURE


def _explain(error: BaseException, source: bytes) -> tuple[int, str]:
    if isinstance(error, channel.EngineError):
        return error.errno, str(error)
    return errno.EIO, errors.describe(error) + error_hints.about_arguments(error, source)


def _run_program(module: ModuleType, path: str, source: bytes) -> int:
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    output = ProgramOutput()
    status = 0
    try:
        last = script.run(module, path, source)
        if last.is_expression and last.value is not None and output.takes(last.value, source):
            result = script_result.of_value(last.value)
            channel.request(Message.RESULT, *_define(result, with_rejects=False))
    except SystemExit as request:
        status = _exit_status(request)
    except BaseException as error:
        _print_traceback(error)
        interrupted = isinstance(error, KeyboardInterrupt)
        status = EXIT_BY_SIGNAL + signal.SIGINT if interrupted else EXIT_FAILURE
    return status


def _exit_status(request: SystemExit) -> int:
    if isinstance(request.code, int):
        return request.code & 0xFF
    print(request.code, file=sys.stderr)
    return EXIT_FAILURE


def _print_traceback(error: BaseException) -> None:
    actions.flush_output()
    if sys.excepthook is not sys.__excepthook__:
        sys.excepthook(type(error), error, error.__traceback__)
        return
    report = traceback.TracebackException.from_exception(error)
    cause: traceback.TracebackException | None = report
    while cause:
        cause.stack[:] = [one for one in cause.stack if not one.filename.startswith(LIBRARY)]
        cause = cause.__cause__ or cause.__context__
    lines = list(report.format())
    if type(error).__module__.startswith("rddfs."):
        lines[-1] = f"{error}\n"  # Ours are whole sentences.
    sys.stderr.writelines(lines)
    if (hint := error_hints.about(error)) and "Did you " not in lines[-1]:  # as from Python 3.12
        print(hint, file=sys.stderr)
