import json
from pathlib import Path

import pytest

from er_core import UserError, dedupe
from er_core.resolve.folder import stored_folder


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_new_result_replaces_only_what_erflow_wrote_and_nobody_changed(people, tmp_path):
    out = tmp_path / "out"
    dedupe(people[:100], people[100:]).save(out)
    own = {"notes.txt": b"mine", "model/notes.txt": b"mine too", "review-kept-1.csv": b"first round"}
    sheet = b"left_id,right_id,label,my notes\n"
    for name, content in (own | {"review.csv": sheet}).items():
        (out / name).write_bytes(content)
    result = dedupe(people[:200])

    assert result.save(out, fresh=True) == {"review.csv": out / "review-kept-2.csv"}
    result.save(tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh") | own | {"review-kept-2.csv": sheet}
    assert result.save(out) == {}


def test_a_failure_while_writing_leaves_the_earlier_result(people, tmp_path, monkeypatch):
    dedupe(people).save(tmp_path)
    before = contents(tmp_path)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("er_core.resolve.outcome.Outcome.save", full_disk)
    with pytest.raises(UserError, match="No space left"):
        dedupe(people[:50]).save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", [0, 4, 15])
def test_a_move_that_was_cut_short_is_finished_by_the_next_to_look(people, tmp_path, monkeypatch, moves):
    out, replace, left = tmp_path / "out", Path.replace, iter(range(moves))
    dedupe(people[:100], people[100:]).save(out)
    result = dedupe(people[:200], previous=out)
    result.save(tmp_path / "whole")

    def dying(path, target):
        if ".erflow-complete" in path.parts and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        result.save(out)
    stored_folder(out)
    assert contents(out) == contents(tmp_path / "whole")


def test_a_users_file_under_one_of_our_names_is_refused(people, tmp_path):
    (tmp_path / "matches.csv").write_text("my truth")
    with pytest.raises(UserError, match=r"matches\.csv is not part of an erflow result"):
        dedupe(people).save(tmp_path)
    assert contents(tmp_path) == {"matches.csv": b"my truth"}


def test_a_result_does_not_replace_its_own_input(people, tmp_path):
    dedupe(people).save(tmp_path)
    with pytest.raises(UserError, match="is an input"):
        dedupe(tmp_path / "clusters.csv").save(tmp_path)


def test_a_manifest_cannot_have_other_files_removed(people, tmp_path):
    result, manifest = dedupe(people), tmp_path / "out" / "stored" / "manifest.json"
    result.save(tmp_path / "out")
    (tmp_path / "copy.csv").write_bytes((tmp_path / "out" / "matches.csv").read_bytes())
    content = json.loads(manifest.read_text())
    content["files"]["model/../../copy.csv"] = content["files"]["matches.csv"]
    manifest.write_text(json.dumps(content))
    result.save(tmp_path / "out")
    assert (tmp_path / "copy.csv").exists()


def test_a_damaged_or_newer_result_is_refused(people, tmp_path):
    dedupe(people).save(tmp_path)
    (tmp_path / "stored" / "table-1.parquet").write_text("damaged")
    with pytest.raises(UserError, match=r"table-1\.parquet is missing or has been changed"):
        stored_folder(tmp_path)
    with pytest.raises(UserError, match="again with --fresh"):
        dedupe(people, previous=tmp_path)
    dedupe(people).save(tmp_path, fresh=True)
    stored_folder(tmp_path)
    (tmp_path / "stored" / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="format version 99"):
        stored_folder(tmp_path)
