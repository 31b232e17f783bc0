"""Reports and exports replace or remove only the files that fpca wrote and nobody has changed."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from fpca.store import table
from fpca.store.outputs import RECORD, Outputs
from tests.store.recording import cell, record

GOOD = {10: {"overlap": 0.5}}


def write(folder, owner="report", **files):
    outputs = Outputs(folder, owner)
    placed = outputs.write({name: text.encode() for name, text in files.items()})
    kept = outputs.remove_all_but(placed)
    return [path.name for path in placed.values()], [path.name for path in kept]


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != RECORD}


def test_our_files_are_replaced_and_removed_even_after_a_move(tmp_path):
    write(tmp_path / "here", a="1", b="1")
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert write(moved, a="2") == (["a"], []) and held(moved) == {"a": "2"}
    before = (moved / RECORD).read_bytes()
    assert write(moved, a="2") == (["a"], []) and (moved / RECORD).read_bytes() == before


def test_an_edited_file_stays_and_the_new_one_goes_beside_it(tmp_path):
    write(tmp_path, **{"a.tex": "1", "b.tex": "1"})
    for name in ("a.tex", "b.tex", "a.new.tex"):
        (tmp_path / name).write_text("mine")
    assert write(tmp_path, **{"a.tex": "2"}) == (["a.new.new.tex"], ["b.tex"])
    assert write(tmp_path, **{"a.tex": "3"}) == (["a.new.new.tex"], [])
    assert list(held(tmp_path).values()).count("mine") == 3
    (tmp_path / "a.tex").unlink()
    assert write(tmp_path, **{"a.tex": "3"}) == (["a.tex"], [])
    assert held(tmp_path) == {"a.tex": "3", "b.tex": "mine", "a.new.tex": "mine"}


def test_links_and_folders_are_never_ours(tmp_path):
    write(folder := tmp_path / "out", a="1", b="1", c="1", d="1")
    (folder / "a").rename(outside := tmp_path / "outside")
    for name in "bcd":
        (folder / name).unlink()
    (folder / "a").symlink_to(outside), (folder / "b").symlink_to(tmp_path / "nowhere")
    (folder / "c").mkdir(), (folder / "d").symlink_to(outside)
    assert write(folder, a="2", b="2", c="2") == (["a.new", "b.new", "c.new"], ["d"])
    assert outside.read_text() == "1" and not (tmp_path / "nowhere").exists()


def test_the_record_reaches_nothing_outside_its_folder(tmp_path):
    write(folder := tmp_path / "out", a="1")
    (outside := tmp_path / "outside").write_text("1")
    text = (folder / RECORD).read_text()
    lines = [text.replace('"a"', json.dumps(name)) for name in ("../outside", str(outside))]
    (folder / RECORD).write_text("".join([text, *lines, '\n3\n[[], 1, 2]\n<<<<<<< HEAD\n["cut']))
    for content in "23":
        assert write(folder, a=content) == (["a"], [])
    (folder / RECORD).unlink()
    (folder / RECORD).symlink_to(outside)
    with pytest.raises(OSError, match=RECORD):
        write(folder, b="1")
    assert outside.read_text() == "1"


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_an_interrupted_write_leaves_every_file_whole_and_ours(tmp_path, monkeypatch, step):
    write(tmp_path, a="1", b="1")
    real, calls = getattr(Path, step), []

    def second_fails(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, second_fails)
        write(tmp_path, a="2", b="2")
    assert sorted(held(tmp_path).values()) == ["1", "2" if step == "replace" else "1"]
    assert write(tmp_path, a="3", b="3") == (["a", "b"], [])


def test_an_export_replaces_an_export_and_nothing_else(store, tmp_path):
    record(store, cell(), GOOD)
    for name in ("rows.csv", "edited.csv", "input.csv"):
        table.export(store.runs("scratch"), tmp_path / name, traces=name == "input.csv")
    (tmp_path / "edited.csv").write_text("mine")
    (tmp_path / "own.csv").write_text("a,b\n1,2\n")
    (tmp_path / "link.csv").symlink_to("own.csv")
    write(tmp_path, **{"report.csv": "1"})
    digest = hashlib.sha256((tmp_path / "input.csv").read_bytes()).hexdigest()
    record(store, cell(**{"teacher.path": "input.csv", "teacher.sha256": digest[:12]}), GOOD)
    runs = store.runs("scratch")

    names = ("edited.csv", "own.csv", "link.csv", "report.csv", "input.csv")
    for path in (*(tmp_path / name for name in names), store.location.database):
        before = path.read_bytes()
        with pytest.raises(ValueError, match=f"Nothing was written.*{path.name}"):
            table.export(runs, path)
        assert path.read_bytes() == before
    with pytest.raises(ValueError, match="Nothing was written"):
        table.export(runs, store.location.home)

    (tmp_path / "latest.csv").symlink_to("rows.csv"), (tmp_path / "empty.csv").touch()
    for name in ("latest.csv", "rows.csv", "empty.csv"):
        assert table.export(runs, tmp_path / name) == 2
        assert len((tmp_path / name).read_text().splitlines()) == 3
    assert (tmp_path / "latest.csv").is_symlink()


def test_an_export_goes_down_a_pipe(store):
    record(store, cell(), GOOD)
    out, into = os.pipe()
    table.export(store.runs("scratch"), Path(f"/dev/fd/{into}"))
    os.close(into)
    with open(out) as pipe:
        assert len(pipe.readlines()) == 2
