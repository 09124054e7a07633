"""What a program asks of a model's vendor beside the chat: models, embeddings, moderation, counts.

Each answer depends only on its request. Where two vendors share a path, it has the fields of both.
"""

import base64
import hashlib
import math
import struct
from collections.abc import Callable
from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at, list_at

_MODEL = "scripted"
_DATE = "2026-01-01T00:00:00Z"
_CHARACTERS_PER_TOKEN = 4
_MOST_DIMENSIONS, _MOST_INPUTS = 8_192, 2_048
_HARMS = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit"),
    *("illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent", "sexual"),
    *("sexual/minors", "violence", "violence/graphic"),
)


class Route(msgspec.Struct, frozen=True):
    """`answer` is given the body, or the query of a GET, and then each group of `path`."""

    method: str
    path: str
    answer: Callable[..., Json]


def page_of(items: list[Json], has_more: bool = False) -> Json:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    ends = {"first_id": first, "last_id": last, "has_more": has_more}
    return {"object": "list", "data": items, **ends}


def _model(_: Json, name: str = _MODEL) -> Json:
    openai = {"object": "model", "created": 1, "owned_by": "mcp-spar"}
    anthropic = {"type": "model", "display_name": name, "created_at": _DATE}
    methods = ["generateContent", "countTokens", "embedContent"]
    google = {"name": f"models/{name}", "supportedGenerationMethods": methods}
    return {"id": name, **openai, **anthropic, **google}


def _models(query: Json) -> Json:
    return {**page_of([_model(query)]), "models": [_model(query)]}


def _ollama_models(_: Json) -> Json:
    return {"models": [{"name": _MODEL, "model": _MODEL, "modified_at": _DATE, "details": {}}]}


def _ollama_details(_: Json) -> Json:
    return {"capabilities": ["completion", "tools", "vision"], "details": {}, "model_info": {}}


def _token_count(body: Json) -> Json:
    count = len(encode(body)) // _CHARACTERS_PER_TOKEN
    names = ("input_tokens", "totalTokens", "inputTokens")
    return {"object": "response.input_tokens", **dict.fromkeys(names, count)}


def _inputs(given: Any) -> list[Any]:
    """A list of numbers is one input, in tokens."""
    is_several = isinstance(given, list) and not any(isinstance(item, int) for item in given)
    if is_several and len(given) > _MOST_INPUTS:
        raise ValueError(f"it has more than {_MOST_INPUTS} inputs")
    return given if is_several else [given]


def _vector(content: Any, length: Any) -> list[float]:
    """A unit vector, which is the same for the same content."""
    if not isinstance(length, int) or not 1 <= length <= _MOST_DIMENSIONS:
        raise ValueError(f"an embedding has from 1 to {_MOST_DIMENSIONS} dimensions")
    values = [byte - 127.5 for byte in hashlib.shake_128(encode(content)).digest(length)]
    size = math.hypot(*values)
    return [value / size for value in values]


def _embeddings(body: Json) -> Json:
    length = body.get("dimensions") or (3_072 if "3-large" in str(body.get("model")) else 1_536)
    vectors: list[Any] = [_vector(content, length) for content in _inputs(body["input"])]
    if body.get("encoding_format") == "base64":
        vectors = [base64.b64encode(struct.pack(f"<{length}f", *v)).decode() for v in vectors]
    data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    return {"object": "list", "data": data, "model": body.get("model"), "usage": usage}


def _gemini_embedding(body: Json) -> Json:
    length = body.get("outputDimensionality") or 3_072
    return {"embedding": {"values": _vector(at(body, "content", "parts"), length)}}


def _gemini_embeddings(body: Json) -> Json:
    return {
        "embeddings": [_gemini_embedding(one)["embedding"] for one in _inputs(body["requests"])]
    }


def _ollama_embeddings(body: Json) -> Json:
    length = body.get("dimensions") or 768
    return {"model": _MODEL, "embeddings": [_vector(one, length) for one in _inputs(body["input"])]}


def _moderation(body: Json) -> Json:
    harmless = {
        "flagged": False,
        "categories": dict.fromkeys(_HARMS, False),
        "category_scores": dict.fromkeys(_HARMS, 0.0),
        "category_applied_input_types": {harm: ["text"] for harm in _HARMS},
    }
    # Each text has a result, and the parts of one message share theirs.
    texts = [item for item in list_at(body, "input") if isinstance(item, str)]
    return {"id": "modr_1", "model": _MODEL, "results": [harmless] * max(len(_inputs(texts)), 1)}


SERVICES = (
    Route("GET", r"/models$", _models),
    Route("GET", r"/models/(.+)$", _model),
    Route("GET", r"/api/(?:tags|ps)$", _ollama_models),
    Route("GET", r"/api/version$", lambda _: {"version": "0.0.0"}),
    Route("POST", r"/api/show$", _ollama_details),
    Route("POST", r"(?:count[_-]tokens|:countTokens|/responses/input_tokens)$", _token_count),
    Route("POST", r"/api/embed$", _ollama_embeddings),
    Route("POST", r"/api/embeddings$", lambda body: {"embedding": _vector(body["prompt"], 768)}),
    Route("POST", r"/embeddings$", _embeddings),
    Route("POST", r":embedContent$", _gemini_embedding),
    Route("POST", r":batchEmbedContents$", _gemini_embeddings),
    Route("POST", r"/moderations$", _moderation),
)
