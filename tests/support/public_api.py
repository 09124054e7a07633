"""The public Python API as text. `python -m tests.support.public_api` rewrites the pinned copy.

Annotations are left out, since their spelling differs between versions of Python.
"""

import inspect
from pathlib import Path

import msgspec

import mcp_spar

PINNED = Path(__file__).parents[1] / "fixtures" / "public_api.txt"
# Members that the package's own modules call, and no page documents.
_INTERNAL = {
    "Context.log_level",
    "InputRequest.as_json",
    "OAuthSettings.for_client",
    "OAuthSettings.given_client",
    "InputRequest.flaw_in",
    "InputRequest.missing_from",
    "Toolset.add_tool",
    "Toolset.check",
}


def describe():
    lines = []
    for name in mcp_spar.__all__:
        thing = getattr(mcp_spar, name)
        if isinstance(thing, type):
            lines += _class(name, thing)
        else:
            lines.append(name + (_signature(thing) if callable(thing) else ""))
    return [line for line in lines if line.partition("(")[0] not in _INTERNAL]


def _class(name, cls):
    if issubclass(cls, Exception):
        own = _signature(cls) if "__init__" in vars(cls) else ""
        return [f"{name}{own}: {cls.__base__.__name__}"]
    if cls is mcp_spar.Fault:
        return [name]
    if issubclass(cls, mcp_spar.Fault):  # Its methods are for the server.
        return [f"{name}{_signature(cls)}: {cls.kind()}"]
    if cls in (mcp_spar.Rule, mcp_spar.When):  # So are theirs.
        return [name + _signature(cls)]
    if cls is mcp_spar.Spar:
        methods = ("model", "serve")
        return [name, *(f"{name}.{key}{_signature(getattr(cls(), key))}" for key in methods)]
    is_made_by_us = cls is mcp_spar.Server
    lines = [name + ("" if is_made_by_us else _signature(cls))]
    if not issubclass(cls, msgspec.Struct):
        lines += [f"{name}.{key}" for key in sorted(inspect.get_annotations(cls)) if key[0] != "_"]
    for key, member in sorted(vars(cls).items()):
        if key.startswith("_") and not key.endswith(("enter__", "exit__")):
            continue
        if isinstance(member, property):
            lines.append(f"{name}.{key}")
        elif inspect.isroutine(member):
            waits = "async " * inspect.iscoroutinefunction(member)
            lines.append(f"{waits}{name}.{key}{_signature(getattr(cls, key))}")
    return lines


def _signature(function):
    signature = inspect.signature(function)
    shown = [
        parameter.replace(annotation=parameter.empty, default=_default(function, parameter))
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(shown))


class _Shown(str):
    __repr__ = str.__str__


def _default(owner, parameter):
    value = parameter.default
    if repr(value) == "<factory>":
        (field,) = (f for f in msgspec.structs.fields(owner) if f.name == parameter.name)
        value = field.default_factory()
    if isinstance(value, msgspec.Struct):
        return _Shown(f"{type(value).__name__}()")
    return _Shown("...") if " at 0x" in repr(value) else value


if __name__ == "__main__":
    PINNED.write_text("\n".join(describe()) + "\n")
