"""Reads the files to which a host moves a large result, giving its model only the path."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp_spar.clients.answer import SavedFile
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.scripted_model.parts import as_json, objects


def named_in(text: str, folder: Path) -> list[Path]:
    """The files that `text` names. Only those in the conversation's own `folder` are ever read."""
    root, found = folder.resolve(), []
    starts = "|".join(re.escape(str(start)) for start in {folder, root})
    for name in re.findall(rf"""(?:{starts})[^\s"'`<>)\]]+""", text):
        with suppress(OSError, ValueError):
            path = Path(name.rstrip(".,;:\\")).resolve()
            if path.is_relative_to(root) and path.is_file():
                found.append(path)
    return list(dict.fromkeys(found))


def describe(path: Path, result: Json) -> SavedFile:
    data, text = path.read_bytes(), None
    with suppress(UnicodeDecodeError):
        text = data.decode()
    whole = text is not None and _holds(text, result)
    return SavedFile(
        str(path), len(data), hashlib.sha256(data).hexdigest(), whole, None if whole else text
    )


def _holds(text: str, result: Json) -> bool:
    """A host may save the structured half of a result in place of its texts."""
    saved: Any = None
    with suppress(RpcError):
        saved = decode(text.encode(), depth=900)
    forms = text if saved is None else f"{text}\n{as_json(saved)}"
    if "structuredContent" in result and as_json(result["structuredContent"]) in forms:
        return True
    blocks = objects(result.get("content")) + objects(result.get("contents"))
    blocks += objects([block.get("resource") for block in blocks])
    texts = [str(block["text"]).strip() for block in blocks if "text" in block]
    return bool(texts) and all(part in forms or as_json(part)[1:-1] in forms for part in texts)
