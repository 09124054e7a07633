"""Looks for a program beyond the PATH. It starts nothing."""

import glob
import os
import re
import shutil
import sys

from mcp_spar.doctor.draft import ExaminedServer

# Where installers and version managers put programs, counting on a shell profile to add them.
_USUAL_FOLDERS = (
    *("~/.local/bin", "~/bin", "~/.cargo/bin", "~/go/bin", "~/.bun/bin", "~/.deno/bin"),
    *("~/.nvm/versions/node/*/bin", "~/.volta/bin", "~/.npm-global/bin", "~/.local/share/pnpm"),
    *("~/.local/share/fnm/node-versions/*/installation/bin", "~/.local/share/mise/shims"),
    *("~/.local/share/mise/installs/*/*/bin", "~/.asdf/shims", "~/.pyenv/shims", "~/.docker/bin"),
    *("~/miniconda3/bin", "~/.nix-profile/bin", "~/AppData/Roaming/npm", "~/scoop/shims"),
    *("/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/snap/bin"),
)
_IN_PROJECT = (".venv/bin", ".venv/Scripts", "node_modules/.bin", ".")
_OTHER_NAMES = {"python": "python3", "python3": "python", "py": "python3", "node": "nodejs"}
OWN_FOLDER = os.path.dirname(os.path.abspath(sys.executable))


def which(name: str, path: str | None) -> str | None:
    found = shutil.which(name, path=path)
    return os.path.abspath(found) if found else None


def search(draft: ExaminedServer, name: str) -> str | None:
    folders = [os.environ.get("PATH", ""), OWN_FOLDER]
    for pattern in _USUAL_FOLDERS:
        matches = glob.glob(os.path.expanduser(pattern))
        folders += sorted(matches, key=lambda f: [*map(int, re.findall(r"\d+", f))], reverse=True)
    folders += [str(draft.entry.project / folder) for folder in _IN_PROJECT]
    names = (name, *([_OTHER_NAMES[name]] if name in _OTHER_NAMES else []))
    return next(filter(None, (which(n, os.pathsep.join(folders)) for n in names)), None)
