"""The processes of a shell script, from the reports of engine/observe/tracer.h.

Those tell how each one ended, whatever the shell. They do not tell whether the shell tested that.
But it cannot test a process that it did not wait for before it went on: a stage of a pipeline other
than the last, a job in the background, or a process substitution.
"""

import dataclasses
import os
import re

_SHELL = re.compile(rb"-?(ba|da|a|k|mk|z)?sh|busybox")
_SYSTEM_SCRIPTS = (b"/usr/bin/", b"/usr/sbin/", b"/usr/lib", b"/usr/share/", b"/bin/", b"/sbin/")


@dataclasses.dataclass
class Process:
    parent: "Process | None"
    said_before: int  # bytes of standard error
    name: bytes = b""  # of the first program that it ran; empty for a subshell
    is_shell: bool = False  # and of the user's: a system's script minds its own pipelines
    runs_script: bool = False  # it is the dataset's shell, or a subshell of that
    status: int = 0
    is_in_background: bool = False
    was_not_awaited: bool = False
    stage: int = 1
    last_child: "Process | None" = None


class ProcessTree:
    def __init__(self) -> None:
        self._running: dict[int, Process] = {}

    def on_report(self, event: bytes, pid: int, rest: bytes, said: int) -> Process | None:
        """Gives a shell's child that has not ended well, each time that more is known of it."""
        if event == b"fork":
            news = self._on_fork(pid, *map(int, rest.split()), said=said)
        elif pid not in self._running:
            return None
        elif event == b"exec":
            news = self._on_exec(self._running[pid], rest.split(b"\t"))
        else:
            news = self._running.pop(pid)
            status, is_in_background = map(int, rest.split())
            news.status, news.is_in_background = status, bool(is_in_background)
        return news if news and news.status and news.parent and news.parent.is_shell else None

    def _on_fork(self, pid: int, parent_id: int, earlier_id: int, *, said: int) -> Process | None:
        parent = self._running.get(parent_id)
        child = self._running[pid] = Process(parent, said)
        if not parent:
            return None

        child.is_shell, child.runs_script = parent.is_shell, parent.runs_script
        earlier, parent.last_child = parent.last_child, child
        if not earlier or not earlier_id:
            return None
        earlier.was_not_awaited = True
        child.stage = earlier.stage + 1
        return earlier

    @staticmethod
    def _on_exec(process: Process, words: list[bytes]) -> Process | None:
        program = os.path.basename(words[0])
        is_shell = bool(_SHELL.fullmatch(program))
        is_system_script = is_shell and len(words) > 1 and words[1].startswith(_SYSTEM_SCRIPTS)

        process.name = process.name or (os.path.basename(words[1]) if is_system_script else program)
        process.is_shell = is_shell and not is_system_script
        process.runs_script = process.is_shell and not process.parent
        return None
