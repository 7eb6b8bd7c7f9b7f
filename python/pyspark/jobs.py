"""The methods of SparkContext that run, label, cancel and expire jobs."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from pyspark.operations import sampling
from pyspark.operations.base import U, V
from pyspark.rdd import RDD
from rddfs.base import channel
from rddfs.base.protocol import Message
from rddfs.capture import environment
from rddfs.graph import actions, steps

_LONGEST_SECONDS = 50 * 365 * 24 * 3600


def _cancel(chosen: Callable[[actions.Action], bool]) -> None:
    for action in actions.running.copy():
        action.cancelled |= chosen(action)


class Jobs:
    def runJob(self, rdd: RDD[V], partitionFunc: Callable[[Iterator[V]], Iterable[U]],
               partitions: Sequence[int] | None = None, allowLocal: bool = False) -> list[U]:
        count = rdd.getNumPartitions()
        for partition in partitions or ():
            if not 0 <= partition < count:
                raise ValueError(f"there is no partition {partition} among {count}")
        return actions.collect(steps.whole(rdd.step, partitionFunc), partitions)

    def expire(self, seconds: float | None) -> None:
        """How long a result may rest on the clock or the network. None is for ever."""
        if seconds is None:
            channel.request(Message.EXPIRE)
        elif isinstance(seconds, (int, float)) and seconds >= 0:
            channel.request(Message.EXPIRE, int(min(seconds, _LONGEST_SECONDS) * 1e9))
            sampling.seeds.fix(None)
        else:
            raise ValueError(f"sc.expire takes a number of seconds or None, not {seconds!r}")

    def setLocalProperty(self, key: str, value: str | None) -> None:
        if value is None:
            environment.properties.pop(key, None)
        else:
            environment.properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return environment.properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        actions.labels.group = groupId
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def addJobTag(self, tag: str) -> None:
        if not tag or "," in tag:
            raise ValueError("a job's tag must be some text without a comma")
        actions.labels.tags.add(tag)

    def removeJobTag(self, tag: str) -> None:
        actions.labels.tags.discard(tag)

    def getJobTags(self) -> set[str]:
        return set(actions.labels.tags)

    def clearJobTags(self) -> None:
        actions.labels.tags.clear()

    def cancelJobGroup(self, groupId: str) -> None:
        _cancel(lambda action: action.group == groupId)

    def cancelJobsWithTag(self, tag: str) -> None:
        _cancel(lambda action: tag in action.tags)

    def cancelAllJobs(self) -> None:
        _cancel(lambda action: True)
