"""The prompts that ship with the probe: one to paste into a client, and one for an assistant."""

import shlex
import sys
import textwrap
from pathlib import Path

_FOLDER = Path(__file__).with_name("prompts")

SPAR = (sys.executable, "-m", "mcp_spar")


def client_prompt() -> str:
    return (_FOLDER / "client.md").read_text(encoding="utf-8").rstrip()


def assistant_prompt() -> str:
    """Names this installation in full, as an assistant's shell may not have it on its PATH."""
    text = (_FOLDER / "assistant.md").read_text(encoding="utf-8").rstrip()
    steps = textwrap.indent(client_prompt(), "   > ", lambda _: True)
    return text.replace("{client_prompt}", steps).replace("{spar}", shlex.join(SPAR))
