"""Google's Agent Development Kit (PyPI `google-adk`), on the Gemini API."""

from mcp_spar.clients.agents.framework import PythonFramework

VERSION = "2.17.1"


class GoogleAdk(PythonFramework):
    packages = {"google-adk[mcp]": VERSION, "google-genai": "3.12.0", "mcp": "2.4.1"}
    # Its OAuth needs the endpoints and a client given in advance, and discovers neither.
    signs_in = False


create = GoogleAdk
