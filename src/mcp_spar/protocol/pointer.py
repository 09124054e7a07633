"""JSON Pointer (RFC 6901): reading, setting and removing one place in a document."""

from typing import Any


def split(pointer: str) -> list[str]:
    if not pointer.startswith("/"):
        raise ValueError(f"{pointer!r} is not a JSON Pointer; write it as '/{pointer}'")
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer[1:].split("/")]


def join(pointer: str, key: str | int) -> str:
    """The pointer to `key` within the place `pointer`."""
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def get(document: Any, pointer: str) -> Any:
    """The value at `pointer`. Raises LookupError if there is none."""
    for part in split(pointer):
        document = document[_key(document, part)]
    return document


def put(document: Any, pointer: str, value: Any) -> None:
    """Sets a value, making missing objects on the way. `-` appends to an array."""
    *parents, last = split(pointer)
    for part in parents:
        if isinstance(document, dict):
            document.setdefault(part, {})
        document = document[_key(document, part)]
    if isinstance(document, list) and last in ("-", str(len(document))):
        document.append(value)
    else:
        document[_key(document, last)] = value


def remove(document: Any, pointer: str) -> None:
    """Removes a value. Raises LookupError if there is none."""
    *parents, last = split(pointer)
    for part in parents:
        document = document[_key(document, part)]
    del document[_key(document, last)]


def _key(container: Any, part: str) -> str | int:
    if isinstance(container, dict):
        return part
    if isinstance(container, list) and part.isascii() and part.isdigit():
        return int(part)
    raise LookupError(part)
