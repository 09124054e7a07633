"""A table of bounded size."""

from collections import OrderedDict
from typing import TypeVar

T = TypeVar("T")


class LruCache(OrderedDict[str, T]):
    """Past its size, the entry that has gone unused longest is forgotten."""

    def __init__(self, size: int) -> None:
        self._size = size

    def put(self, key: str, value: T) -> None:
        self[key] = value
        self.move_to_end(key)
        if len(self) > self._size:
            self.popitem(last=False)

    def use(self, key: str) -> T | None:
        if key in self:
            self.move_to_end(key)
        return self.get(key)
