"""Runs scripts, each of which ends in an expression, and gives the reprs of their values."""

import os
import subprocess
import sys
from pathlib import Path

SUBMIT = Path(os.environ.get("RDDFS_BUILD", "build")).resolve() / "bin/rddfs-submit"
SEED = int(os.environ.get("RDDFS_SEED", 1))
PLAIN = "plain"  # in place of an option: the loops of plain.py

# What one script may do would otherwise make the compiler careful with all that follow.
_AFRESH = "from rddfs.graph import step_function as f; f._effects = f.Effects()"


def results(folder, scripts, *options):
    """Runs each in a namespace of its own, and with one worker, which keeps its modules."""
    program = ["import plain; sc = plain.Context()"] if PLAIN in options else []
    for number, script in enumerate(scripts):
        *statements, last = script.strip().splitlines()
        text = "\n".join([*statements, f"print(repr(({last})))\n"])
        (folder / f"case{number}.py").write_text(text)
        program += [] if PLAIN in options else [_AFRESH]
        program.append(f"exec(compile({text!r}, 'case{number}.py', 'exec'), "
                       "{'sc': sc, '__name__': '__main__'})")
    (folder / "main.py").write_text("\n".join(program))

    variables = os.environ | {"XDG_CACHE_HOME": str(folder / f"cache{len(options)}")}
    command = [SUBMIT, "--workers", "1", *options]
    if PLAIN in options:
        command = [sys.executable, "-B"]
        variables |= {"PYTHONHASHSEED": "0",
                      "PYTHONPATH": f"{Path(__file__).parent}:{SUBMIT.parents[1]}/lib/rddfs"}
    done = subprocess.run([*command, "main.py"], cwd=folder, text=True, capture_output=True,
                          timeout=120, check=False, env=variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def check_against_plain_loops(folder, scripts, prelude=""):
    whole = [prelude + script for script in scripts]
    expected = results(folder, whole, PLAIN)
    for options in (), ("--no-native",):
        for script, right, given in zip(scripts, expected, results(folder, whole, *options),
                                        strict=True):
            assert given == right, f"{options} {script}"
