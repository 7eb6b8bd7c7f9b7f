"""Makes `import rddfs` work for an installed copy.

    site_package.py where PREFIX        prints the folder of packages, from PREFIX on
    site_package.py write LIBRARY DIR   writes the package rddfs as DIR

The library itself stays off Python's path, where its `pyspark` would shadow the real one. So the
package only leads to it, and has its types for editors, with `pyspark` as `rddfs._pyspark`.
"""

import re
import site
import sys
from pathlib import Path

LEADER = '''\
"""Leads to the library, which is in lib/rddfs of the same prefix. The files here are its types."""

import importlib.util
import sys
from pathlib import Path

for _prefix in Path(__file__).resolve().parents:
    if (_start := _prefix / "lib/rddfs/rddfs/__init__.py").is_file():
        _spec = importlib.util.spec_from_file_location(__name__, _start)
        sys.modules[__name__] = importlib.util.module_from_spec(_spec)
        _spec.loader.exec_module(sys.modules[__name__])
        break
else:
    raise ImportError(f"rddfs is not fully installed: there is no lib/rddfs above {__file__}")
'''

# In the library itself this would tie all of its packages into one cycle.
PUBLIC_TYPES = """\
from rddfs._pyspark import SparkContext
from rddfs.interactive.public import *

LIBRARY: str
ENGINE_SOCKET: int
sc: SparkContext
"""


def where(prefix: Path) -> Path:
    for folder in map(Path, site.getsitepackages()):
        if folder.is_relative_to(prefix / "lib"):
            return folder.relative_to(prefix)
    return Path("lib/python{}.{}/site-packages".format(*sys.version_info))


def _as_stub(source: str) -> str:
    source = re.sub(r"(?m)^( *from )pyspark\b", r"\1rddfs._pyspark", source)
    return re.sub(r"(?m)^( *import )pyspark$", r"\1rddfs._pyspark as pyspark", source)


def write(library: Path, package: Path) -> None:
    for name, folder in ("rddfs", package), ("pyspark", package / "_pyspark"):
        # A module's own stub comes after it, and takes its place.
        for path in [*(library / name).rglob("*.py"), *(library / name).rglob("*.pyi")]:
            stub = folder / path.relative_to(library / name).with_suffix(".pyi")
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.write_text(_as_stub(path.read_text("utf-8")), "utf-8")
    (package / "__init__.py").write_text(LEADER)
    (package / "__init__.pyi").write_text(PUBLIC_TYPES)
    (package / "py.typed").touch()


if __name__ == "__main__":
    if sys.argv[1] == "where":
        print(where(Path(sys.argv[2])))
    else:
        write(Path(sys.argv[2]), Path(sys.argv[3]))
