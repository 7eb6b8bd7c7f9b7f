"""What a function can learn about the task that runs it."""

from rddfs.capture import environment
from rddfs.worker import tasks

_MOST_ATTEMPTS = 4


class TaskContext:
    def __init__(self, task: tasks.Task) -> None:
        self._task = task

    @classmethod
    def get(cls) -> "TaskContext | None":
        """None in the driver."""
        return cls(tasks.current) if tasks.current else None

    def partitionId(self) -> int:
        return self._task.partition

    def attemptNumber(self) -> int:
        return self._task.attempt

    def taskAttemptId(self) -> int:
        """Unique within a stage."""
        return self._task.partition * _MOST_ATTEMPTS + self._task.attempt

    def stageId(self) -> int:
        """Always 0: a task's output is shared by every job that needs it."""
        return 0

    def cpus(self) -> int:
        return 1

    def resources(self) -> dict[str, object]:
        return {}

    def getLocalProperty(self, key: str) -> str | None:
        return environment.properties.get(key)
