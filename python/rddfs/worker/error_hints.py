"""What to do next about the usual mistakes in a script."""

import errno
import os
import re
import sys

_ADVICE_BY_NAME = {
    "sc": "Only a script has sc by itself: pass it in, or use sc.rdd(NAME) for another's dataset.",
    "spark": "Use sc, or get a session from pyspark.sql.SparkSession.builder.getOrCreate().",
}
_LIKENESS = 0.75
_READS_ARGUMENTS = re.compile(rb"\b(argv|parse_args)\b")


def _about_name(name: str) -> str:
    if name in sys.stdlib_module_names:
        return f"Add `import {name}`."
    return _ADVICE_BY_NAME.get(name, "")


def _about_attribute(name: str, owner: object) -> str:
    import difflib  # Slow to import, and seldom needed.

    try:
        known = [each for each in dir(owner) if not each.startswith("_") and each != name]
    except Exception:
        return ""
    alike = difflib.get_close_matches(name, known, 1, _LIKENESS)
    return f"Did you mean {alike[0]}?" if alike else ""


def about_arguments(exception: BaseException, source: bytes) -> str:
    """For a program that is written for a command line, and failed in a mount."""
    if isinstance(exception, (IndexError, SystemExit)) and _READS_ARGUMENTS.search(source):
        name = os.path.basename(sys.argv[0]).removesuffix(".py")
        given = f"the arguments {sys.argv[1:]}" if sys.argv[1:] else "no arguments"
        return f"\nThe script got {given}; {name}.rdd/args/X gives it the argument X."
    return ""


def about(exception: BaseException) -> str:
    """A sentence, or nothing."""
    if isinstance(exception, ModuleNotFoundError):
        return (f"Install it for {sys.executable} or name another --python. "
                "Your own modules go beside the script, or in --py-files.")
    if isinstance(exception, NameError) and exception.name:
        return _about_name(exception.name)
    if isinstance(exception, AttributeError) and exception.name:
        return _about_attribute(exception.name, exception.obj)
    if isinstance(exception, OSError) and exception.errno == errno.EDEADLK:
        return "A script cannot read its own mount; use sc.rdd(NAME) for a dataset."
    return ""
