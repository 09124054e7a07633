"""Clients with one flaw each. Every module of this package is read.

To prove a new scenario, add its name to a flaw that breaks its `good_client`, or write one:

    @fails("succeeds", "sse-cr sse-crlf")
    class EndsLinesAtLf(ReferenceClient):
        def lines(self, chunks): ...

The decorator names the check that must give that verdict. `over="stdio"` picks the transport.
"""

import importlib
import pkgutil

from tests.reference_client.flaws.base import CATCHES

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["CATCHES"]
