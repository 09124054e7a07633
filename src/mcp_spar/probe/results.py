"""The result of a test by hand: `<client>-<tester>-<date>.md` and its JSON twin.

An earlier result is never replaced: another test on the same day gets a number after the date.
"""

import itertools
import re
import unicodedata
from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.base.version import VERSION
from mcp_spar.probe.evidence import safe_name
from mcp_spar.probe.markdown import as_markdown
from mcp_spar.probe.model import FORMAT, Capabilities, HandResult

_SLUG_BYTES = 60
_TWIN_BYTES = 1024 * 1024


class _Versioned(msgspec.Struct, frozen=True):
    """Read first, as a newer format may have any other shape."""

    format: int = FORMAT


def hand_result(found: Capabilities, client: str, tester: str) -> HandResult:
    return HandResult(
        client=label(client),
        tester=label(tester),
        date=date.today().isoformat(),
        mcp_spar=VERSION,
        **msgspec.structs.asdict(found),
    )


def label(name: str) -> str:
    """A name as a result shows it: only the end of a path, and the start of an address."""
    if re.match(r"\s*(?:[~.]*[/\\]|[A-Za-z]:[/\\])", name):
        name = re.split(r"[/\\]", name.rstrip("/\\ "))[-1]
    return safe_name(re.sub(r"(?<=\w)@[\w-]+\.[A-Za-z]\S*", "", name)) or "unnamed"


def as_json(report: Capabilities) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report), indent=2) + b"\n"


def write_result(result: HandResult, folder: Path) -> Path:
    """Returns the Markdown file. Writing the very same result again adds no file."""
    stem = f"{_slug(result.client)}-{_slug(result.tester)}-{result.date}"
    page, twin = as_markdown(result).encode(), as_json(result)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (stem if n == 1 else f"{stem}-{n}" for n in itertools.count(1)):
            page_file, twin_file = folder / f"{name}.md", folder / f"{name}.json"
            if page_file.exists() or twin_file.exists():
                if twin_file.is_file() and twin_file.read_bytes() == twin and page_file.exists():
                    return page_file
                continue
            with suppress(FileExistsError):
                page_file.touch(exist_ok=False)  # Claims the name against another writer.
                try:
                    write_whole(page_file, page)
                    write_whole(twin_file, twin)
                except WorkError:
                    page_file.unlink()  # Empty, or with no twin, it would pass for a result.
                    raise
                break
        return page_file
    except OSError as error:
        raise WorkError(
            f"Cannot write a result in {folder}: {error.strerror}. Name another folder with --out."
        ) from None


def read_result(path: Path) -> HandResult:
    """Reads a JSON twin, given either file of the pair."""
    twin = path.with_suffix(".json") if path.suffix == ".md" else path
    try:
        text = read_text(twin)
        if msgspec.json.decode(text, type=_Versioned).format > FORMAT:
            raise InputError(f"{twin} was written by a newer mcp-spar. Upgrade to read it.")
        return msgspec.json.decode(text, type=HandResult)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(
            f"{twin} is not a result of `mcp-spar probe`: {error}. Write it again from its trace."
        ) from None


def results_in(folder: Path) -> list[HandResult]:
    """The results in a folder, or in its `results/`. A damaged one is an error, not a gap."""
    paths = sorted([*folder.glob("*.json"), *folder.glob("results/*.json")])
    return [read_result(path) for path in paths if path.is_file() and _is_twin(path)]


def _is_twin(path: Path) -> bool:
    # A run's results.json may quote hand results, but has no tester of its own.
    if path.name == "results.json" or path.stat().st_size > _TWIN_BYTES:
        return False
    text = path.read_bytes().replace(b"\0", b"")
    return bool(re.search(rb'"driven"\s*:\s*"hand"', text))


def _slug(name: str) -> str:
    letters = unicodedata.normalize("NFKC", name).casefold()
    slug = "-".join(re.findall(r"[^\W_]+(?:[._][^\W_]+)*", letters))
    return slug.encode()[:_SLUG_BYTES].decode(errors="ignore").rstrip("-._") or "unnamed"
