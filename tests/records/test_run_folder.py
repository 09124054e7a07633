import errno
import json
from pathlib import Path

import pytest

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.records.run_folder import RunFolder, open_run, record_path
from tests.support.saved_runs import real_run, record, report, results, save


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["run.json", "results.json", "report.html", "records/a.json"])
def test_a_folder_with_someone_elses_file_of_our_name_is_refused(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": true}')
    before = files_in(tmp_path)
    with pytest.raises(InputError, match="is not from mcp-spar"):
        RunFolder(tmp_path, 1)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", ["results.json", "report.html"])
def test_a_report_that_someone_replaced_is_not_deleted(tmp_path, name):
    (save(tmp_path, [record("success")]) / name).write_text("My notes")
    before = files_in(tmp_path)
    with pytest.raises(InputError, match="is not from mcp-spar"):
        RunFolder(tmp_path, 1)
    assert files_in(tmp_path) == before


def test_a_second_run_replaces_the_first_and_nothing_else(tmp_path):
    report(real_run(), "--out", tmp_path)
    mine = {tmp_path / name: b"{}" for name in ("junit.xml", "records/notes.json")}
    for path, data in mine.items():
        path.write_bytes(data)
    report(real_run(), "--scenario", "success", "--out", tmp_path)
    assert [cell["scenario"] for cell in results(tmp_path)["cells"]] == ["success"]
    assert mine.items() <= files_in(tmp_path).items()


def test_out_may_be_neither_a_file_nor_under_one(tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "is a file" in report(real_run(), "--out", tmp_path / "file", status=2).stderr
    done = report(real_run(), "--out", tmp_path / "file" / "run", status=3)
    assert "Choose another --out" in done.stderr


def test_an_unwritable_folder_is_one_message(tmp_path, monkeypatch):
    def refuse(*_, **__):  # File modes do not stop root, as whom CI may run.
        raise PermissionError(errno.EACCES, "Permission denied")

    source = real_run()
    monkeypatch.setattr(Path, "mkdir", refuse)
    assert "Permission denied. Choose" in report(source, "--out", tmp_path / "a", status=3).stderr


def test_a_full_disk_leaves_whole_records_that_can_be_read(tmp_path, monkeypatch):
    def half_full(path, mode):
        Path(path).write_bytes(b'{"format":1,"client":"cut')
        raise OSError(errno.ENOSPC, "No space left on device")

    folder, second = RunFolder(tmp_path, 2), record("http403")
    folder.save(record("success"))
    before = files_in(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(WorkError, match="No space left"):
        patch.setattr("mcp_spar.base.files.open", half_full, raising=False)
        folder.save(second)
    assert files_in(tmp_path) == before
    folder.close()
    assert "1 more did not finish" in report(tmp_path).stdout


def test_dated_folders_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [RunFolder(None, 0) for _ in range(3)]
    for folder in folders:
        folder.close()
    assert len({folder.path for folder in folders}) == 3


def test_every_name_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    names = ["a/b", "a_b", "A_b", "../../up", "字" * 200, "字" * 201, "\ud800", "\ud801"]
    records = [record("success", scenario=name, client=".hidden") for name in names]
    assert len({record_path(each).lower() for each in records}) == len(names)
    assert {each.scenario for each in open_run(save(tmp_path, records)).records} == set(names)


def changed(**fields):
    return lambda text: json.dumps({**json.loads(text), **fields})


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:500], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[]", "is damaged"),
        (changed(steps=7), "is damaged"),
        (changed(steps=[{"number": 1, "step": {}, "answer": {"outcome": "result"}}]), "is damaged"),
        (changed(trace=[{"direction": "in"}]), "is damaged"),
        (changed(trace=[{"ts": 1}]), "is damaged"),
        (changed(definition={"rules": 1}), "Cannot judge"),
        (changed(format=2, steps="another shape"), "Upgrade mcp-spar"),
    ],
)
def test_a_bad_record_is_named(tmp_path, damage, said):
    path = save(tmp_path, [record("success")]) / record_path(record("success"))
    path.write_text(damage(path.read_text()))
    message = report(tmp_path, status=2).stderr
    assert said in message
    assert path.name in message


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (changed(format=2), "Upgrade mcp-spar"),
        (changed(planned="many"), "is damaged"),
        (lambda text: text[:9], "is damaged"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, damage, said):
    path = save(tmp_path, [record("success")]) / "run.json"
    path.write_text(damage(path.read_text()))
    assert said in report(tmp_path, status=2).stderr


def test_a_field_from_a_later_release_is_ignored(tmp_path):
    path = save(tmp_path, [record("success")]) / record_path(record("success"))
    path.write_text(changed(added_later=1)(path.read_text()))
    assert results(tmp_path)["cells"][0]["verdict"] == "pass"


def test_a_folder_that_is_no_run_is_refused(tmp_path):
    assert "is not a saved run" in report(tmp_path, status=2).stderr
    assert "There is no" in report(tmp_path / "absent", status=2).stderr


def test_a_run_of_a_newer_format_is_not_replaced(tmp_path):
    manifest = save(tmp_path, [record("success")]) / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=r"format 2, newer than 1\. Choose another --out"):
        RunFolder(tmp_path, 1)
    assert files_in(tmp_path) == before


def test_a_second_run_into_one_folder_is_refused_until_the_first_ends(tmp_path):
    first = RunFolder(tmp_path, 2)
    first.save(record("http403", "fail"))
    before = files_in(tmp_path)
    assert "Another run is writing" in report(real_run(), "--out", tmp_path, status=2).stderr
    assert files_in(tmp_path) == before
    first.close()
    report(real_run(), "--out", tmp_path)


@pytest.mark.parametrize("nothing", [{"problem": "No such program."}, {"skipped": "It needs HTTP"}])
def test_a_run_is_replaced_only_by_one_in_which_a_cell_ran(tmp_path, nothing):
    before = files_in(save(tmp_path, [record("http403")]))
    save(tmp_path, [record("http503", **nothing)])
    assert files_in(tmp_path) == before
    save(tmp_path, [record("http503", **nothing), record("success")])
    assert [cell["scenario"] for cell in results(tmp_path)["cells"]] == ["success", "http503"]
