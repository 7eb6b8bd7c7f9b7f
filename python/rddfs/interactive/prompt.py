"""The prompt of rddfs-shell."""

import code
import importlib
import importlib.util
import itertools
import os
import sys
from types import ModuleType

import rddfs
from rddfs.interactive import own_pyspark
from rddfs.worker import errors


class _Console(code.InteractiveConsole):
    """Keeps what is typed as a source file's text, for the compiler and for tracebacks."""

    _numbers = itertools.count(1)

    def runsource(self, source: str, filename: str = "", symbol: str = "single") -> bool:
        self.filename = f"<input-{next(self._numbers)}>"
        errors.remember_source(self.filename, source)
        return super().runsource(source, self.filename, symbol)

    def raw_input(self, prompt: str = "") -> str:
        return input(prompt if sys.stdin.isatty() else "")


def _start_console(names: dict[str, object], banner: str) -> None:
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(names)
    if sys.stdin.isatty():
        getattr(sys, "__interactivehook__", lambda: None)()  # for history and completion
    _Console(vars(module)).interact(banner if sys.stdin.isatty() else "", exitmsg="")


def main() -> None:
    """sys.argv holds the options of rddfs-shell."""
    own_pyspark.load(shadows=True)  # as in a script
    options, sys.argv[:] = sys.argv[1:], ["rddfs-shell"]
    try:
        sc = rddfs.Context.start(options)
    except rddfs.EngineError as error:
        sys.exit(f"rddfs-shell: {error}")

    folder = sc._engine.setup.folder
    os.chdir(folder)
    banner = f"rddfs: sc reads {folder}. See rddfs-api(7)."
    with sc:
        if sys.stdin.isatty() and importlib.util.find_spec("IPython"):
            importlib.import_module("IPython").start_ipython(
                [f"--TerminalInteractiveShell.banner1={banner}\n"], user_ns={"sc": sc})
        else:
            _start_console({"sc": sc}, banner)
