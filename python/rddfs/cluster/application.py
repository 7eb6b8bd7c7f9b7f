"""The Spark application: started at first need, watched while jobs run, and stopped.

PySpark can start a JVM only once, so when the application ends, for whatever reason, this process
ends too. The engine starts another gateway when it next needs one.
"""

import contextlib
import errno
import importlib
import importlib.util
import os
import select
import shutil
import signal
import sys
import tarfile
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from rddfs import LIBRARY
from rddfs.base.channel import EngineError, Setup

ARCHIVE = "rddfs-library"  # our library, among an executor's SparkFiles

_TIMEOUT = "spark.rddfs.timeout"
_DEFAULTS = {"spark.app.name": "rddfs", "spark.scheduler.mode": "FAIR",
             "spark.ui.showConsoleProgress": "false", _TIMEOUT: "45"}
_POLL_SECONDS = 0.5
_STOP_SECONDS = 5
_MAX_LOG_BYTES = 1 << 16


def explain(error: BaseException) -> str:
    """What went wrong in Spark, without the stack of Java or of Python."""
    text = str(error)
    for start_of_stack in "\n\tat ", "\nJVM stacktrace:":
        text = text.partition(start_of_stack)[0]
    lines = text.strip().splitlines()
    if "Traceback (most recent call last):" in text:
        return next(line for line in reversed(lines) if not line.startswith(" "))
    if text.startswith("An error occurred while calling"):
        return "\n".join(lines[1:]).removeprefix(": ")
    return f"{type(error).__name__}: " + "\n".join(lines)


def _import_pyspark() -> Any:
    spec = importlib.util.find_spec("pyspark")
    if spec is None or (spec.origin or "").startswith(LIBRARY):
        raise EngineError(errno.EIO, f"--master needs PySpark, and {sys.executable} has none: "
                          "install it, or choose a Python that has it with --python")
    return importlib.import_module("pyspark")


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        where = f"in JAVA_HOME={home}" if home else "on the PATH"
        raise EngineError(errno.EIO, f"--master needs Java, and there is none {where}: "
                          "install Java 17 or later, and set JAVA_HOME")


def _in_background(function: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


class Application:
    """`context` and `pyspark` are there within `with use()`, after start()."""

    def __init__(self) -> None:
        self.pyspark: Any = None
        self.context: Any = None
        self._folder = ""
        self._jvm: Any = None
        self._timeout = 0
        self._starting = threading.Lock()
        self._failure: EngineError | None = None
        self._exit_lock = threading.Lock()

        self._changed = threading.Condition()  # guards the rest
        self._users = 0
        self._exiting = False

    @contextlib.contextmanager
    def use(self) -> Iterator[None]:
        """A request that comes too late is never answered, so the engine takes it elsewhere."""
        if self.context and not self._is_alive():
            self._exit_when_idle()
        with self._changed:
            self._changed.wait_for(lambda: not self._exiting)
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def start(self, setup: Setup) -> None:
        """Unless it has been started."""
        with self._starting:
            if not self.context and not self._failure:
                try:
                    self._start(setup)
                except Exception as error:
                    self._failure = error if isinstance(error, EngineError) else EngineError(
                        errno.EIO, f"Spark did not start on {setup.master}: {explain(error)}")
                    self._exit_when_idle()
            if self._failure:
                raise self._failure

    def _start(self, setup: Setup) -> None:
        self.pyspark = _import_pyspark()
        _check_java()
        settings = {**_DEFAULTS, **setup.conf, "spark.master": setup.master}
        if not settings[_TIMEOUT].isdecimal():
            raise EngineError(errno.EIO, f"{_TIMEOUT} must be a whole number of seconds")
        self._timeout = int(settings[_TIMEOUT])

        conf = self.pyspark.SparkConf().setAll(settings.items())
        self._launch_jvm(conf)
        context = self._connect(conf, setup.master)
        context.addArchive(f"{self._pack_library()}#{ARCHIVE}")

        # Relative paths are to start at SOURCE, where the JVM itself must not run and write.
        hadoop = context._jvm.org.apache.hadoop.fs
        files = hadoop.FileSystem.getLocal(context._jsc.hadoopConfiguration())
        files.setWorkingDirectory(hadoop.Path("file", None, setup.folder))
        self.context = context
        _in_background(self._wait_for_jvm)

    def _launch_jvm(self, conf: Any) -> None:
        self._folder = tempfile.mkdtemp(prefix="rddfs-spark-")
        os.chdir(self._folder)
        os.environ["PYSPARK_PYTHON"] = conf.get("spark.pyspark.python", sys.executable)
        with open("driver.log", "a+b") as log:
            for stream in sys.__stdout__, sys.__stderr__:
                os.dup2(log.fileno(), stream.fileno())
            try:
                self.pyspark.SparkContext._ensure_initialized(conf=conf)
            except Exception as error:
                said = os.pread(log.fileno(), _MAX_LOG_BYTES, 0).decode(errors="replace")
                reasons = [line for line in said.splitlines()
                           if line[:1].strip() and "WARN" not in line]
                raise EngineError(errno.EIO, "Spark's JVM did not start: "
                                  + ("\n".join(reasons[:3]) or explain(error))) from None
        self._jvm = self.pyspark.SparkContext._gateway.proc

    def _connect(self, conf: Any, master: str) -> Any:
        deadline = time.monotonic() + self._timeout
        alarm = threading.Timer(self._timeout, self._jvm.kill)
        alarm.start()
        try:
            return self.pyspark.SparkContext(conf=conf)
        except Exception:
            if time.monotonic() < deadline:
                raise
            raise self._timed_out(f"the Spark master {master} did not answer",
                                  "check the URL") from None
        finally:
            alarm.cancel()

    def _timed_out(self, what: str, advice: str) -> EngineError:
        return EngineError(errno.EIO, f"{what} within {self._timeout} s: {advice}, "
                           f"or wait longer with --conf {_TIMEOUT}=SECONDS")

    def _pack_library(self) -> str:
        path = os.path.join(self._folder, "library.tar")
        with tarfile.open(path, "w", dereference=True) as archive:
            for name in os.listdir(LIBRARY):
                archive.add(LIBRARY + name, name)
        return path

    def _is_alive(self) -> bool:
        try:
            return not self.context._jsc.sc().isStopped()
        except Exception:
            return False

    def concurrency(self) -> int:
        """One more task than executors can run now: one that waits makes Spark ask for more."""
        scala = self.context._jsc.sc()
        profile = scala.resourceProfileManager().defaultResourceProfile()
        return int(scala.maxNumConcurrentTasks(profile)) + 1

    @contextlib.contextmanager
    def job(self, name: str, caller: int,
            tick: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Cancels this thread's Spark jobs if the socket `caller` closes or no executor comes.

        Meanwhile another thread calls `tick` now and then. Spark's exceptions become EngineError.
        """
        group = uuid.uuid4().hex
        done, finish = os.pipe()
        no_executor = threading.Event()
        watcher = _in_background(lambda: self._watch(group, caller, done, tick, no_executor))
        try:
            self.context.setJobGroup(group, name, interruptOnCancel=True)
            self.context.setLocalProperty("spark.scheduler.pool", name)
            yield
        except (EngineError, ConnectionError, AttributeError):
            raise
        except Exception as error:
            raise self._job_error(error, no_executor.is_set()) from None
        finally:
            os.close(finish)
            watcher.join()
            os.close(done)

    def _job_error(self, error: Exception, no_executor: bool) -> EngineError:
        if no_executor:
            return self._timed_out("Spark gave the application no executor",
                                   "check that the cluster has workers with free cores and memory")
        if self._is_alive():
            return EngineError(errno.EIO, explain(error))
        self._exit_when_idle()
        return EngineError(errno.EIO, "the Spark application has ended, and the next read starts "
                           f"another: {explain(error)}")

    def _watch(self, group: str, caller: int, done: int, tick: Callable[[], None],
               no_executor: threading.Event) -> None:
        events = select.poll()
        events.register(done, select.POLLIN)
        events.register(caller, select.POLLRDHUP)
        served = time.monotonic()
        abandoned = False

        # A JVM that has gone fails the job by itself.
        with contextlib.suppress(Exception):
            while done not in (ready := dict(events.poll(_POLL_SECONDS * 1000))):
                if caller in ready:
                    events.unregister(caller)
                    abandoned = True
                if self.context._jsc.sc().getExecutorIds().nonEmpty():
                    served = time.monotonic()
                elif time.monotonic() - served > self._timeout:
                    no_executor.set()

                # Again and again, since the job may not have been submitted yet.
                if abandoned or no_executor.is_set():
                    self.context.cancelJobGroup(group)
                else:
                    with contextlib.suppress(ConnectionError):
                        tick()

    def _wait_for_jvm(self) -> None:
        self._jvm.wait()
        self._exit_when_idle()

    def _exit_when_idle(self) -> None:
        """Exits, once those who are using the application have been told."""
        def wait_and_exit() -> None:
            with self._changed:
                self._changed.wait_for(lambda: not self._users, _STOP_SECONDS)
            self.exit()

        with self._changed:
            self._exiting = True
        _in_background(wait_and_exit)

    def exit(self) -> NoReturn:
        """Stops the application, and kills this process with all that it started."""
        self._exit_lock.acquire()
        try:
            if self._jvm and self._jvm.poll() is None:
                if self.context:
                    _in_background(self.context.stop).join(_STOP_SECONDS)
                self._jvm.stdin.close()  # its signal to clean up and exit
                _in_background(self._jvm.wait).join(_STOP_SECONDS)
                self._jvm.kill()
                self._jvm.wait()
        finally:
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)
            os.killpg(0, signal.SIGKILL)
            os._exit(1)
