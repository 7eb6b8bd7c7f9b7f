"""Decides whether a shell script has failed, by the rule in rddfs(7).

`set -e -o pipefail` would not do: it fails a grep that finds nothing, and changes what
`if a | b` means. Instead, traps have bash report its statuses. The reports travel in the same pipe
as standard error, which shows what a command said before it ended.
"""

import collections
import os
import re
import shlex
import signal
from typing import NamedTuple

from rddfs.shell import pipes

_REPORTS = 219  # a descriptor that no script is likely to choose


def _report(event: str) -> str:
    # The last argument keeps $_ as it was.
    return (rf'builtin printf "\0rddfs {event} %s %.80q\n%.0s" '
            f'"$BASHPID $LINENO ${{PIPESTATUS[*]}}|$-" "$BASH_COMMAND" "$_" >&{_REPORTS}')


def _trap(action: str, event: str) -> str:
    # Closing 2 keeps it out of `set -x`.
    return f"builtin trap {shlex.quote(f'{{ {action}; }} 2>&-')} {event}"


# A subshell inherits every trap but that of EXIT.
_WATCH_SUBSHELL = ("((BASHPID == _rddfs_pid)) || "
                   f"{{ _rddfs_pid=$BASHPID; {_trap(_report('end'), 'EXIT')}; }}")
RUN_WITH_TRAPS = "; ".join([
    f"exec {_REPORTS}>&2", "_rddfs_pid=$$", "set -ET", _trap(_report("error"), "ERR"),
    _trap(_report("end"), "RETURN"), _trap(f"{_report('start')}; {_WATCH_SUBSHELL}", "DEBUG"),
    '. "$0"'])
_RUNS_SCRIPT = rb'.\ \"\$0\"'  # that last command, as it is reported

_REPORT = re.compile(rb"\0rddfs (\w+) (\d+) (\d+) ([\d ]*)\|(\w*) (.*)\n")
_LONGEST_REPORT = 4096  # PIPE_BUF
_TRACE = re.compile(rb"^\++ .*\n", re.MULTILINE)
_KILLED = rb"(?:Killed|Terminated|Aborted|Segmentation fault|Bus error)(?=$| \(core)"
_MOST_SAID = 1500
_MOST_STAGES = 32
_MOST_SHELLS = 256

_BY_SIGNAL = 128
_MAY_MEAN_NO = (1, 123)  # the second is what xargs makes of the first
_GIVES_UP = re.compile(rb"(exit|false)\b")


class ShellFailure(Exception):
    pass


class _Start(NamedTuple):
    """Of a simple command."""

    line: int
    command: bytes
    said_before: int  # bytes of standard error


class Judge:
    def __init__(self, source: bytes, path: str, pid: int) -> None:
        """`path` is what the interpreter calls the script."""
        self._lines = source.split(b"\n")
        self._path = os.fsencode(path)
        self._pid = pid
        # Another shell reports no statuses, but says when it cannot run a command or one is killed.
        self._complaints = re.compile(
            rb"^(?:%b: (\d+: .*)|(%b.*))$" % (re.escape(self._path), _KILLED), re.MULTILINE)
        self._complaint = b""
        self._open_line = b""  # A shell writes a complaint in pieces.
        self._unparsed = b""
        self._said = b""  # the end of standard error
        self._said_size = 0
        self._starts: dict[int, collections.deque[_Start]] = {}  # the latest of each shell
        self._ends_at_errors = False  # set -e

    def hear(self, chunk: bytes) -> None:
        """Passes standard error on to the log, and raises at the first failure."""
        text, position = self._unparsed + chunk, 0
        for report in _REPORT.finditer(text):
            self._say(text[position:report.start()])
            position = report.end()
            self._on_report(*report.groups())

        cut = text.rfind(b"\0", max(position, len(text) - _LONGEST_REPORT))
        if cut < 0 or b"\n" in text[cut:]:
            cut = len(text)
        self._say(text[position:cut])
        self._unparsed = text[cut:]

    def conclude(self, status: int) -> None:
        """Takes the script's own status, as subprocess gives it."""
        self._say(self._unparsed)
        starts = self._starts.get(self._pid)
        gave_up = self._ends_at_errors or (starts and _GIVES_UP.match(starts[-1].command))
        if status < 0:
            raise self._failure(self._pid, 1, "the shell", _BY_SIGNAL - status)
        if not status and self._complaint and not starts:
            raise ShellFailure(f"a command failed\n  {self._complaint.decode(errors='replace')}")
        if status and (gave_up or self._has_failed(self._pid, 1, status)):
            raise self._failure(self._pid, 1, "the script", status)

    def _say(self, text: bytes) -> None:
        if text:
            lines, _, rest = (self._open_line + text).rpartition(b"\n")
            self._open_line = rest[:_LONGEST_REPORT]
            if not self._complaint and (found := self._complaints.search(lines)):
                self._complaint = found[1] or found[2]
            text = text.replace(self._path + b": ", b"")
            with open(2, "wb", closefd=False) as log:
                log.write(text)
            text = _TRACE.sub(b"", text)
            self._said = (self._said + text)[-_MOST_SAID:]
            self._said_size += len(text)

    def _on_report(self, event: bytes, shell: bytes, line: bytes, stages: bytes, options: bytes,
                   command: bytes) -> None:
        pid = int(shell)
        if stages != b"0":
            self._judge(pid, [int(status) for status in stages.split()], event == b"error")
        if pid == self._pid:
            self._ends_at_errors = b"e" in options
        if event == b"start" and command != _RUNS_SCRIPT:
            self._record_start(pid, _Start(int(line), command, self._said_size))

    def _record_start(self, pid: int, start: _Start) -> None:
        starts = self._starts.pop(pid, None) or collections.deque(maxlen=_MOST_STAGES)
        if not starts or starts[-1].command != start.command:  # A trap repeats the last one.
            starts.append(start)
        self._starts[pid] = starts
        if len(self._starts) > _MOST_SHELLS:
            del self._starts[next(other for other in self._starts if other != self._pid)]

    def _judge(self, pid: int, statuses: list[int], is_untested: bool) -> None:
        """The script can test only a pipeline's last status, so the others always count."""
        if pid not in self._starts:
            return  # A new subshell repeats its parent's statuses.
        for number, status in enumerate(statuses if is_untested else statuses[:-1], 1):
            if status and self._has_failed(pid, len(statuses), status):
                who = f"stage {number} of a pipeline" if len(statuses) > 1 else "a command"
                raise self._failure(pid, len(statuses), who, status)

    def _said_during(self, pid: int, stages: int) -> bytes:
        starts = self._starts.get(pid)
        since = starts[-min(stages, len(starts))].said_before if starts else 0
        return self._said[max(len(self._said) - (self._said_size - since), 0):]

    def _has_failed(self, pid: int, stages: int, status: int) -> bool:
        said = self._said_during(pid, stages)
        if status == _BY_SIGNAL + signal.SIGPIPE:
            return False
        if status < _BY_SIGNAL and stages > 1 and b"Broken pipe" in said:
            return False
        return status not in _MAY_MEAN_NO or bool(said)

    def _failure(self, pid: int, stages: int, who: str, status: int) -> ShellFailure:
        is_signal = _BY_SIGNAL < status < _BY_SIGNAL + signal.NSIG
        lines = [f"{who} " + (pipes.describe_signal(status - _BY_SIGNAL) if is_signal
                              else f"ended with status {status}")]
        said = self._said_during(pid, stages) or self._said
        lines += ["  " + line for line in said.decode(errors="replace").splitlines()[-8:]]
        if starts := self._starts.get(pid):
            number = min(max(starts[-1].line, 1), len(self._lines))
            lines.append(f"  at line {number}: {os.fsdecode(self._lines[number - 1]).strip():.200}")
        return ShellFailure("\n".join(lines))
