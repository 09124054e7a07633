"""Finds a fault's class by its `type`."""

from collections.abc import Iterable

from mcp_spar.base.plugins import load_part, part_names
from mcp_spar.faults.base import Fault

_PACKAGE = "mcp_spar.faults.kinds"


def fault_names() -> list[str]:
    return part_names(_PACKAGE)


def fault_classes(names: Iterable[str]) -> list[type[Fault]]:
    """For the names in a trace, where a newer release may have written one that we do not know."""
    return [fault_class(name) for name in names if name in fault_names()]


def fault_class(name: str) -> type[Fault]:
    members = vars(load_part(_PACKAGE, name, "fault")).values()
    classes = [item for item in members if isinstance(item, type) and issubclass(item, Fault)]
    return next(found for found in classes if found.kind() == name)
