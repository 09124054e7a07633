"""Several saved runs as one.

A cell that is in more than one run is taken from the latest, except that a cell which could not be
run never replaces one that ran. Every such choice, and every absent shard, is said in a note.
"""

from collections.abc import Sequence

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import count_of
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import Record
from mcp_spar.records.run_folder import SavedRun, record_path
from mcp_spar.report.model import Report, grouped, place_of, title_of

_MOST_NAMED = 10


def merge(runs: Sequence[SavedRun], is_a_merge: bool = True) -> Report:
    """With `is_a_merge` false, a single shard is judged alone and the others are not missed."""
    judged = (_judged(record, run) for run in runs for record in run.records)
    copies = grouped(judged, lambda cell: place_of(cell.record))
    for cells in copies.values():
        cells.sort(key=lambda cell: (cell.record.problem is None, cell.record.started))
    absent, shard_notes = _absent_shards(runs, is_a_merge)
    return Report(
        [cells[-1] for cells in copies.values()],
        missing=_unfinished(runs) + absent,
        notes=[*shard_notes, *_duplicates([c for c in copies.values() if len(c) > 1])],
    )


def _judged(record: Record, run: SavedRun) -> Judged:
    try:
        return judge(record)
    except InputError as error:  # As when it names a check or a fault that a later version added.
        raise InputError(
            f"Cannot judge {run.folder / record_path(record)}: {error} "
            "Read it with the mcp-spar that wrote it, or remove it."
        ) from None


def _unfinished(runs: Sequence[SavedRun]) -> int:
    """Counts the cells that were planned but not run. Of several tries, the fullest counts."""
    tries = grouped(runs, lambda r: (r.plan, r.shard) if r.plan or r.shard else r.folder)
    return sum(max(0, min(r.planned - len(r.records) for r in own)) for own in tries.values())


def _absent_shards(runs: Sequence[SavedRun], is_a_merge: bool) -> tuple[int, list[str]]:
    """At least how many cells are absent, and the notes."""
    plans: dict[tuple[str, int], list[SavedRun]] = {}
    for run in runs:
        if run.shard:
            plans.setdefault((run.plan, run.shard[1]), []).append(run)
    count, notes = 0, []
    for (_, total), shards in plans.items():
        sizes = {run.shard[0]: run.planned for run in shards if run.shard}
        if len(sizes) >= total:
            continue
        if not is_a_merge:
            notes.append(f"This is only shard {next(iter(sizes))}/{total} of a run.")
            continue
        # Cells are dealt out in turn, so the sizes of two shards differ by at most one.
        count += (total - len(sizes)) * max(1, max(sizes.values()) - 1)
        first = range(1, min(total, len(sizes) + _MOST_NAMED) + 1)
        names = ", ".join(f"{index}/{total}" for index in first if index not in sizes)
        which = f" of the run in {shards[0].folder}" if len(plans) > 1 else ""
        notes.append(f"Missing {count_of(total - len(sizes), 'shard')}{which}: {names}.")
    return count, notes


def _duplicates(repeated: list[list[Judged]]) -> list[str]:
    if not repeated:
        return []
    notes = [f"{count_of(len(repeated), 'cell')} ran more than once; the latest of each is shown."]
    differing = [cells for cells in repeated if len({cell.verdict for cell in cells}) > 1]
    for *others, kept in differing[:_MOST_NAMED]:
        verdicts = ", ".join(dict.fromkeys(c.verdict for c in others if c.verdict != kept.verdict))
        notes.append(f"{title_of(kept)} is {kept.verdict}, but was {verdicts} in another run.")
    if len(differing) > _MOST_NAMED:
        notes.append(f"{len(differing) - _MOST_NAMED} more differ. Use --against to see them all.")
    return notes
