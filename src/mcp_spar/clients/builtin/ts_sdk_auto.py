"""The TypeScript SDK 2.x with `versionNegotiation` on, so that it speaks 2026-07-28 too."""

from pathlib import Path

from mcp_spar.base.errors import InputError
from mcp_spar.clients.base import Client
from mcp_spar.clients.builtin import ts_sdk

VERSION = ts_sdk.VERSION


def create(name: str, version: str, path: Path | None) -> Client:
    if version.startswith(("0.", "1.")):
        raise InputError(f"{name} needs version 2 or newer. Use ts-sdk@{version}.")
    client = ts_sdk.TypeScriptSdk(name, version, path)
    client.settings["versionNegotiation"] = {"mode": "auto"}
    return client
