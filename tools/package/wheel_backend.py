"""The build back end for pip (PEP 517), which packs what `make install` installs.

    wheel_backend.py STAGE DIR      packs an installation in STAGE into a wheel in DIR

A virtual environment so gets the layout of any prefix, and the commands are the programs themselves
and not launchers. It needs no other package, so it works without a network and without isolation.
"""

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
VERSION = re.findall(r'RDDFS_VERSION "(.*)"', (TOP / "engine/options.h").read_text())[0]
NAME = f"rddfs-{VERSION}"
TAG = "cp311-abi3-" + re.sub(r"\W", "_", sysconfig.get_platform())
SYSTEM_PYTHON = "/usr/bin/python3"

# Where the folders of a prefix go. Those that only the system would read are left out.
PLACES = {"site": "", "bin": f"{NAME}.data/scripts/", "lib/rddfs": f"{NAME}.data/data/lib/rddfs/",
          "share": f"{NAME}.data/data/share/"}
SOURCES = ("CHANGELOG.md", "LICENSE", "Makefile", "README.md", "docs", "engine", "examples", "fs",
           "man", "pyproject.toml", "python", "tools")


def _metadata() -> str:
    return (f"Metadata-Version: 2.1\nName: rddfs\nVersion: {VERSION}\n"
            "Summary: A filesystem whose files are computed by PySpark-style scripts\n"
            "License: MIT\nRequires-Python: >=3.11\nClassifier: Typing :: Typed\n"
            "Description-Content-Type: text/markdown\n\n" + (TOP / "README.md").read_text("utf-8"))


def _description() -> dict[str, str]:
    return {"METADATA": _metadata(), "LICENSE": (TOP / "LICENSE").read_text("utf-8"),
            "WHEEL": f"Wheel-Version: 1.0\nGenerator: rddfs\nRoot-Is-Purelib: false\nTag: {TAG}\n"}


def _files(stage: Path) -> Iterator[tuple[str, bytes, int]]:
    """A wheel has no links, so it gets a copy of the cloudpickle that `fallback` leads to."""
    for folder, place in PLACES.items():
        for parent, subfolders, names in os.walk(stage / folder, followlinks=True):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            for path in (Path(parent, name) for name in sorted(names)):
                yield (place + str(path.relative_to(stage / folder)), path.read_bytes(),
                       0o755 if folder == "bin" else 0o644)
    for name, text in _description().items():
        yield f"{NAME}.dist-info/{name}", text.encode(), 0o644


def pack(stage: Path, folder: Path) -> str:
    binaries = [*stage.glob("bin/*"), *stage.glob("lib/rddfs/rddfs/*.so")]
    subprocess.run(["strip", "--strip-unneeded", *binaries], check=True)

    name, record_name = f"{NAME}-{TAG}.whl", f"{NAME}.dist-info/RECORD"
    record = io.StringIO()
    with zipfile.ZipFile(folder / name, "w") as wheel:
        def add(path: str, data: bytes, mode: int) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100000 | mode) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)

        for path, data, mode in _files(stage):
            add(path, data, mode)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            csv.writer(record).writerow([path, f"sha256={digest}", len(data)])
        csv.writer(record).writerow([record_name, "", ""])
        add(record_name, record.getvalue().encode(), 0o644)
    return name


def _make(*arguments: str, quietly: bool = False) -> bool:
    """pip's isolation, by these variables, would hide the system's cloudpickle."""
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    return subprocess.run(["make", "-s", "-C", TOP, *arguments], env=environment,
                          capture_output=quietly).returncode == 0


def _choose_python() -> list[str]:
    """The extension keeps to the stable ABI, so any Python with headers and cloudpickle will do."""
    for python, build in (SYSTEM_PYTHON, "build"), (sys.executable, "build/pip"):
        settings = [f"PYTHON={python}", f"BUILD={build}"]
        if (all(map(shutil.which, ["make", os.environ.get("CC", "cc").split()[0]]))
                and _make(*settings, f"{build}/obj/equipped", quietly=True)):
            return settings

    def packages(option: str) -> str:
        return subprocess.run([TOP / "tools/setup.sh", option, "build"], text=True,
                              capture_output=True).stdout.strip()

    sys.exit("rddfs is built from C, and needs system packages that are missing. "
             "On Debian or Ubuntu:\n\n"
             f"    sudo apt-get install {packages('--missing') or packages('--list')}\n")


def prepare_metadata_for_build_wheel(metadata_directory: str,
                                     config_settings: object = None) -> str:
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir()
    for name, text in _description().items():
        (folder / name).write_text(text, "utf-8")
    return folder.name


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: str | None = None) -> str:
    settings = [*_choose_python(), f"-j{len(os.sched_getaffinity(0))}"]
    with tempfile.TemporaryDirectory() as stage:
        if not _make(*settings, "install", f"PREFIX={stage}", "SITE=site"):
            sys.exit("rddfs could not be built; the compiler's messages are above")
        return pack(Path(stage), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    description = tarfile.TarInfo(f"{NAME}/PKG-INFO")
    description.size = len(_metadata().encode())
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        archive.addfile(description, io.BytesIO(_metadata().encode()))
        for name in SOURCES:
            archive.add(TOP / name, f"{NAME}/{name}",
                        filter=lambda entry: None if "__pycache__" in entry.name else entry)
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    print(Path(sys.argv[2], pack(Path(sys.argv[1]), Path(sys.argv[2]))).resolve())
