"""Decides whether a shell script has failed, by the rule in rddfs(7).

`set -e -o pipefail` would not do: it fails a grep that finds nothing, and changes what
`if a | b` means. Instead there are two sources of statuses. A tracer sees every process end, under
any shell, which settles those that the script cannot test (see process_tree.py). Only the shell
knows which of the others it tests, and which of its built-in commands fail, so bash is given traps.
Both report in the same pipe as standard error, which shows what a command said before it ended.
"""

import collections
import os
import re
import shlex
import signal
from typing import NamedTuple

from rddfs.shell import pipes
from rddfs.shell.process_tree import Process, ProcessTree
from rddfs.shell.script_text import ScriptText

_REPORTS = 219  # a descriptor that no script is likely to choose

# Each is quoted, since the script's IFS joins them and may be anything.
_STATUSES = "${PIPESTATUS[*]@Q}"


def _report(event: str) -> str:
    # The last argument keeps $_ as it was.
    return (rf'builtin printf "\0rddfs {event} %s %.80q\n%.0s" '
            f'"$BASHPID $LINENO {_STATUSES}|$-" "$BASH_COMMAND" "$_" >&{_REPORTS}')


def _trap(action: str, event: str) -> str:
    # Closing 2 keeps it out of `set -x`.
    return f"builtin trap {shlex.quote(f'{{ {action}; }} 2>&-')} {event}"


# A subshell inherits every trap but that of EXIT.
_WATCH_SUBSHELL = ("((BASHPID == _rddfs_pid)) || "
                   f"{{ _rddfs_pid=$BASHPID; {_trap(_report('end'), 'EXIT')}; }}")
_TRAPS = "; ".join([
    f"exec {_REPORTS}>&2", "_rddfs_pid=$$", "set -ET", _trap(_report("error"), "ERR"),
    _trap(_report("end"), "EXIT"), _trap(f"{_report('start')}; {_WATCH_SUBSHELL}", "DEBUG")])

_REPORT = re.compile(rb"\0rddfs (\w+) (\d+) (.*)\n")
_TRAP_FIELDS = re.compile(rb"(\d+) (.*?)\|([a-zA-Z]*) (.*)", re.DOTALL)
_LONGEST_REPORT = 4096  # PIPE_BUF
_TRACE = re.compile(rb"^\++ .*\n", re.MULTILINE)
_KILLED = rb"(?:Killed|Terminated|Aborted|Segmentation fault|Bus error)(?=$| \(core)"
_MOST_SAID = 1500
_MOST_STAGES = 32
_MOST_SHELLS = 256

_BY_SIGNAL = 128
_MAY_MEAN_NO = (1, 123)  # the second is what xargs makes of the first
_GIVES_UP = re.compile(rb"(exit|false)\b")
_STOPPED = {_BY_SIGNAL + number for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGHUP)}


def start_up_file(users_own: bytes | None) -> bytes:
    """For BASH_ENV. The programs that the script starts get the user's own again."""
    restore = (f"BASH_ENV={shlex.quote(os.fsdecode(users_own))}; "
               '[[ ! -e $BASH_ENV ]] || . "$BASH_ENV"' if users_own else "unset BASH_ENV")
    return os.fsencode(f"{restore}; {_TRAPS}\n")


class ShellFailure(Exception):
    pass


class _Start(NamedTuple):
    """Of a simple command."""

    line: int
    command: bytes
    said_before: int  # bytes of standard error


def _is_failure(status: int, said: bytes, in_pipeline: bool) -> bool:
    if status == _BY_SIGNAL + signal.SIGPIPE:
        return False
    if status < _BY_SIGNAL and in_pipeline and b"Broken pipe" in said:
        return False
    return status not in _MAY_MEAN_NO or bool(said)


class Judge:
    def __init__(self, source: bytes, path: str, pid: int) -> None:
        """`path` is what the interpreter calls the script."""
        self._text = ScriptText(source)
        self._path = os.fsencode(path)
        self._pid = pid
        # Another shell reports no statuses, but says when it cannot run a command or one is killed.
        self._complaints = re.compile(
            rb"^(?:%b: (\d+: .*)|(%b.*))$" % (re.escape(self._path), _KILLED), re.MULTILINE)
        self._complaint = b""
        self._expects_notice = False  # The last process to be killed was one that it stopped.
        self._open_line = b""  # A shell writes a complaint in pieces.
        self._unparsed = b""
        self._said = b""  # the end of standard error
        self._said_size = 0
        self._starts: dict[int, collections.deque[_Start]] = {}  # the latest of each shell
        self._ends_at_errors = False  # set -e
        self._tree = ProcessTree()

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

    def _first_complaint(self, lines: bytes) -> bytes:
        for found in self._complaints.finditer(lines):
            if found[1] or not self._expects_notice:
                return found[1] or found[2]
        return b""

    def _say(self, text: bytes) -> None:
        if text:
            lines, _, rest = (self._open_line + text).rpartition(b"\n")
            self._open_line = rest[:_LONGEST_REPORT]
            self._complaint = self._complaint or self._first_complaint(lines)
            text = text.replace(self._path + b": ", b"")
            with open(2, "wb", closefd=False) as log:
                log.write(text)
            text = _TRACE.sub(b"", text)
            self._said = (self._said + text)[-_MOST_SAID:]
            self._said_size += len(text)

    def _on_report(self, event: bytes, process: bytes, rest: bytes) -> None:
        if event in (b"fork", b"exec", b"exit"):
            if ended := self._tree.on_report(event, int(process), rest, self._said_size):
                self._judge_process(ended)
        elif fields := _TRAP_FIELDS.fullmatch(rest):
            self._on_trap(event, int(process), *fields.groups())

    def _is_stopped_job(self, process: Process) -> bool:
        """One that is stopped at once has had no time to show that it is in the background.

        It looks like a stage of a pipeline, so it is excused only where traps report on those.
        """
        has_begun = process.name or process.last_child
        is_job = process.is_in_background or (bool(self._starts) and not has_begun)
        return is_job and process.status in _STOPPED and bool(self._text.lines_with(b"kill"))

    def _counts(self, process: Process) -> bool:
        """Whether a status is one that the script does not deal with, and no trap will report."""
        if process.is_in_background:
            return not self._text.may_test_job()
        if process.was_not_awaited:
            return True
        is_own_command = process.name and process.parent and process.parent.runs_script
        return bool(is_own_command) and not self._starts and not self._text.may_test(process.name)

    def _judge_process(self, process: Process) -> None:
        if process.status > _BY_SIGNAL:
            self._expects_notice = self._is_stopped_job(process)
            if self._expects_notice:
                return
        said = self._said_since(process.said_before)
        if not _is_failure(process.status, said, in_pipeline=True) or not self._counts(process):
            return
        who = ("a job in the background" if process.is_in_background else
               f"stage {process.stage} of a pipeline" if process.was_not_awaited else "a command")
        numbers = self._text.lines_with(process.name) if process.name else []
        raise self._describe(who, process.status, said,
                             numbers[0] if len(numbers) == 1 else self._last_line(self._pid))

    def _on_trap(self, event: bytes, pid: int, line: bytes, stages: bytes, options: bytes,
                 command: bytes) -> None:
        statuses = [int(status) for status in re.findall(rb"'(\d+)'", stages)]
        if any(statuses):
            self._judge(pid, statuses, event == b"error")
        if pid == self._pid:
            self._ends_at_errors = b"e" in options
        if event == b"start":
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

    def _said_since(self, size: int) -> bytes:
        return self._said[max(len(self._said) - (self._said_size - size), 0):]

    def _said_during(self, pid: int, stages: int) -> bytes:
        starts = self._starts.get(pid)
        return self._said_since(starts[-min(stages, len(starts))].said_before if starts else 0)

    def _has_failed(self, pid: int, stages: int, status: int) -> bool:
        return _is_failure(status, self._said_during(pid, stages), stages > 1)

    def _failure(self, pid: int, stages: int, who: str, status: int) -> ShellFailure:
        return self._describe(who, status, self._said_during(pid, stages), self._last_line(pid))

    def _last_line(self, pid: int) -> int:
        starts = self._starts.get(pid)
        return min(max(starts[-1].line, 1), len(self._text.lines)) if starts else 0

    def _describe(self, who: str, status: int, said: bytes, number: int) -> ShellFailure:
        is_signal = _BY_SIGNAL < status < _BY_SIGNAL + signal.NSIG
        lines = [f"{who} " + (pipes.describe_signal(status - _BY_SIGNAL) if is_signal
                              else f"ended with status {status}")]
        text = (said or self._said).decode(errors="replace")
        lines += ["  " + line for line in text.splitlines()[-8:]]
        if number:
            code = os.fsdecode(self._text.lines[number - 1]).strip()
            lines.append(f"  at line {number}: {code:.200}")
        return ShellFailure("\n".join(lines))
