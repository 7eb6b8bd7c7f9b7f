"""Spark's settings, as text."""

from collections.abc import Iterable
from typing import Self

from rddfs.base import channel

EXECUTOR_VARIABLE = "spark.executorEnv."


class SparkConf:
    def __init__(self, loadDefaults: bool = True) -> None:
        """The defaults are what --conf gave."""
        self._settings: dict[str, str] = dict(channel.setup.conf) if loadDefaults else {}

    def set(self, key: str, value: object) -> Self:
        self._settings[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(self, key: str | None = None, value: str | None = None,
                       pairs: Iterable[tuple[str, str]] | None = None) -> Self:
        if key is not None and pairs is None:
            return self.set(EXECUTOR_VARIABLE + key, value)
        if key is None and pairs is not None:
            return self.setAll((EXECUTOR_VARIABLE + name, text) for name, text in pairs)
        raise RuntimeError("setExecutorEnv takes either a key with its value, or pairs")

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        return key in self._settings

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in sorted(self._settings.items()))
