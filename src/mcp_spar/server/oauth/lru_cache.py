"""A table of bounded size."""

from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class LruCache(Generic[T]):
    """Past its size, the entry that has gone unused longest is forgotten."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: dict[str, T] = {}

    def put(self, key: str, value: T) -> None:
        self._entries.pop(key, None)
        self._entries[key] = value
        if len(self._entries) > self._size:
            del self._entries[next(iter(self._entries))]

    def get(self, key: str) -> T | None:
        if (value := self.take(key)) is not None:
            self._entries[key] = value
        return value

    def take(self, key: str) -> T | None:
        return self._entries.pop(key, None)

    def values(self) -> Iterable[T]:
        return self._entries.values()
