"""SparkContext: its settings, and what it shares with workers. A process has just one."""

import errno
import importlib
import os
import pickle
import pwd
import re
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NoReturn, Self

import rddfs.capture.environment
from pyspark import paths, remote
from pyspark.accumulators import Accumulator, AccumulatorParam, DriverSide, default_param
from pyspark.broadcast import Broadcast
from pyspark.conf import EXECUTOR_VARIABLE, SparkConf
from pyspark.files import new_scratch_folder
from pyspark.inputs import Inputs
from pyspark.jobs import Jobs
from pyspark.jvm import NeedsSpark, delegated, unsupported, require_spark
from pyspark.operations.base import U, positive
from rddfs.base import channel

SPARK_VERSION = "4.1.2"  # whose behaviour this package follows

_LOCAL_MASTER = re.compile(r"local(?:\[\s*(\d+|\*)\s*(?:,\s*\d+\s*)?\])?")
_PARALLELISM = "spark.default.parallelism"


def _cores_of(master: str) -> int:
    local = _LOCAL_MASTER.fullmatch(master)
    if not local:
        require_spark(f"the script's master {master!r}")
    if not local or local[1] == "*":
        return channel.setup.parallelism
    return positive(int(local[1] or 1), "the number of cores in the master")


def _existing(path: paths.Path) -> str:
    absolute = os.path.abspath(paths.local(path))
    os.stat(absolute)
    return absolute


class SparkContext(Inputs, Jobs):
    """Calling the class gives the one context, with any settings given applied to it."""

    PACKAGE_EXTENSIONS = (".zip", ".egg", ".jar")

    _active_spark_context: ClassVar["SparkContext | None"] = None
    _times_made: ClassVar[int] = 0
    _system_properties: ClassVar[dict[str, str]] = {}

    def __new__(cls, *arguments: object, **options: object) -> "SparkContext":
        if SparkContext._active_spark_context is None and channel.socket < 0:
            rddfs.context()  # No engine has started this Python, so it starts one.
        if SparkContext._active_spark_context is None:
            SparkContext._active_spark_context = super().__new__(cls)
            SparkContext._active_spark_context._start()
        return SparkContext._active_spark_context

    def _start(self) -> None:
        self.startTime = int(time.time() * 1000)
        self.resources: dict[str, object] = {}
        self.listFiles: list[str] = []
        self.listArchives: list[str] = []
        self._checkpoint_folder: str | None = None
        self._stopped = True

    def __init__(self, master: str | None = None, appName: str | None = None,
                 sparkHome: str | None = None, pyFiles: Iterable[str] | None = None,
                 environment: Mapping[str, Any] | None = None, batchSize: int = 0,
                 serializer: object = None, conf: SparkConf | None = None, gateway: object = None,
                 jsc: object = None, profiler_cls: object = None, udf_profiler_cls: object = None,
                 memory_profiler_cls: object = None) -> None:
        if gateway is not None or jsc is not None:
            raise NeedsSpark("a SparkContext on a Java gateway", cluster_helps=False)
        SparkContext._times_made += 1
        settings = SparkConf() if self._stopped else self.getConf()
        settings.setAll(self._system_properties.items()).setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        settings.setAll((key, value) for key, value in given.items() if value)
        settings.setExecutorEnv(pairs=(environment or {}).items())
        self._configure(settings)
        for path in pyFiles or ():
            self.addPyFile(path)

    def _in_spark(self) -> Any:
        return remote.call_spark("context")

    @property
    def applicationId(self) -> str:
        local = f"local-{self.startTime}"
        return str(self._in_spark().applicationId) if channel.setup.master else local

    @property
    def version(self) -> str:
        return str(self._in_spark().version) if channel.setup.master else SPARK_VERSION

    @property
    def uiWebUrl(self) -> Any:
        return self._in_spark().uiWebUrl if channel.setup.master else None

    def _configure(self, conf: SparkConf) -> None:
        conf.setIfMissing("spark.master", "local[*]")
        conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]))
        settings = dict(conf.getAll())
        self.defaultParallelism = _cores_of(settings["spark.master"])
        self.shuffle_partitions: int | None = None
        if _PARALLELISM in settings:
            if not settings[_PARALLELISM].strip().isdecimal():
                raise ValueError(f"{_PARALLELISM} must be a number, not {settings[_PARALLELISM]!r}")
            self.shuffle_partitions = positive(int(settings[_PARALLELISM]), _PARALLELISM)
            self.defaultParallelism = self.shuffle_partitions

        self.master = channel.setup.master or settings["spark.master"]
        conf.setMaster(self.master)
        self.appName = settings["spark.app.name"]
        self.sparkHome = settings.get("spark.home")
        self.environment = rddfs.capture.environment.variables
        self.environment.update((key.removeprefix(EXECUTOR_VARIABLE), value)
                                for key, value in settings.items()
                                if key.startswith(EXECUTOR_VARIABLE))
        self._conf = conf
        self._stopped = False

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> "SparkContext":
        return cls(conf=conf)

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    def stop(self) -> None:
        """The next context starts from the default settings. RDDs stay usable, as results."""
        self._stopped = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()

    def setLogLevel(self, logLevel: str) -> None:
        """There is no log of Spark's to quieten."""

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        cls._system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return cls._system_properties.get(key)

    def sparkUser(self) -> str:
        return pwd.getpwuid(os.getuid()).pw_name

    def setCheckpointDir(self, dirName: paths.Path) -> None:
        self._checkpoint_folder = "file:" + os.path.abspath(paths.local(dirName))

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_folder

    def broadcast(self, value: U) -> Broadcast[U]:
        return Broadcast.of(value)

    def accumulator(self, value: U,
                    accum_param: AccumulatorParam[U] | None = None) -> Accumulator[U]:
        return Accumulator(DriverSide(value, accum_param or default_param(value)))

    def addFile(self, path: paths.Path, recursive: bool = False) -> None:
        absolute = _existing(path)
        if os.path.isdir(absolute) and not recursive:
            raise IsADirectoryError(errno.EISDIR, "a folder needs recursive=True", absolute)
        known = rddfs.capture.environment.files.setdefault(os.path.basename(absolute), absolute)
        if known != absolute:
            raise ValueError(f"cannot add {absolute}: {known} already has that name")
        if f"file:{absolute}" not in self.listFiles:
            self.listFiles.append(f"file:{absolute}")

    def addPyFile(self, path: paths.Path) -> None:
        self.addFile(path)
        absolute = _existing(path)
        is_package = absolute.lower().endswith(self.PACKAGE_EXTENSIONS)
        entry = absolute if is_package else os.path.dirname(absolute)
        if entry not in sys.path:
            sys.path.append(entry)
        importlib.invalidate_caches()

    def addArchive(self, path: paths.Path) -> None:
        """Unpacks it for SparkFiles, under its own name or the one after a `#`."""
        import shutil  # Slow to import, and seldom needed.

        archive, _, name = os.fspath(path).partition("#")
        absolute = _existing(archive)
        folder = new_scratch_folder()
        shutil.unpack_archive(absolute, folder, "zip" if absolute.endswith(".jar") else None)
        rddfs.capture.environment.files[name or os.path.basename(absolute)] = folder
        self.listArchives.append(f"file:{absolute}")

    dump_profiles = unsupported("SparkContext.dump_profiles")
    hadoopFile = delegated("SparkContext.hadoopFile")
    hadoopRDD = delegated("SparkContext.hadoopRDD")
    newAPIHadoopFile = delegated("SparkContext.newAPIHadoopFile")
    newAPIHadoopRDD = delegated("SparkContext.newAPIHadoopRDD")
    pickleFile = delegated("SparkContext.pickleFile")
    sequenceFile = delegated("SparkContext.sequenceFile")
    show_profiles = unsupported("SparkContext.show_profiles")
    statusTracker = delegated("SparkContext.statusTracker")
    _gateway = property(unsupported("SparkContext._gateway"))
    _jsc = property(unsupported("SparkContext._jsc"))
    _jvm = property(unsupported("SparkContext._jvm"))

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise pickle.PicklingError("only the driver can use the SparkContext, not a task")
