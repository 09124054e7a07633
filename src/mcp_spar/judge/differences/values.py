"""Compares two JSON values, place by place."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from json import dumps
from typing import Any

from mcp_spar.judge.differences.model import Change, cut
from mcp_spar.judge.differences.texts import compare_strings
from mcp_spar.protocol.pointer import join

# Aligning two lists costs the product of their lengths.
_MOST_ALIGNED_ITEMS = 1000


def compare_values(sent: Any, got: Any, path: str = "") -> Iterator[Change]:
    """Key order is no change, and neither is writing 1.0 as 1. True is not 1."""
    if isinstance(sent, dict) and isinstance(got, dict):
        for key, value in sent.items():
            if key in got:
                yield from compare_values(value, got[key], join(path, key))
            else:
                yield Change(change="dropped", path=join(path, key), sent=value)
        for key in (key for key in got if key not in sent):
            yield Change(change="added", path=join(path, key), got=got[key])
    elif isinstance(sent, list) and isinstance(got, list):
        yield from _compare_lists(sent, got, path)
    elif isinstance(sent, str) and isinstance(got, str):
        yield from filter(None, [compare_strings(sent, got, path)])
    elif not _is_same_scalar(sent, got):
        yield Change(change="altered", path=path, sent=sent, got=got)


def are_equal(sent: Any, got: Any) -> bool:
    return next(compare_values(sent, got), None) is None


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def _is_same_scalar(sent: Any, got: Any) -> bool:
    if type(sent) is float and type(got) is int and abs(got) < 10**308:
        return sent == float(got)  # JavaScript prints a large double with all its digits.
    return isinstance(sent, bool) == isinstance(got, bool) and bool(sent == got)


def _compare_lists(sent: list[Any], got: list[Any], path: str) -> Iterator[Change]:
    if len(got) + 1 < len(sent) and got and are_equal(sent[: len(got)], got):
        yield cut(sent, got, path, _written(sent[len(got) :]), len(_written(got)))
        return
    for start, end, got_start, got_end in _unlike_stretches(sent, got):
        paired = min(end - start, got_end - got_start)
        for offset in range(paired):
            pair = sent[start + offset], got[got_start + offset]
            yield from compare_values(*pair, join(path, start + offset))
        for index in range(start + paired, end):
            yield Change(change="dropped", path=join(path, index), sent=sent[index])
        for index in range(got_start + paired, got_end):
            yield Change(change="added", path=join(path, index), got=got[index])


def _unlike_stretches(sent: list[Any], got: list[Any]) -> list[tuple[int, int, int, int]]:
    """Aligns the lists, so that one missing item does not make all later ones look altered."""
    if len(sent) == len(got) or max(len(sent), len(got)) > _MOST_ALIGNED_ITEMS:
        return [(0, len(sent), 0, len(got))]
    matcher = SequenceMatcher(None, [*map(_written, sent)], [*map(_written, got)], autojunk=False)
    return [stretch[1:] for stretch in matcher.get_opcodes() if stretch[0] != "equal"]


def _written(value: Any) -> str:
    return dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
