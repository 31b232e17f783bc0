"""A stored fit is not used again after a change to anything that its plug-in read."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from fpca.store.records import MACHINE

PLUG_IN = """
import functools, glob, os, pathlib, shutil, sqlite3, subprocess, tempfile
from concurrent.futures import ThreadPoolExecutor
import numpy as np, pandas as pd, pyarrow.parquet as pq
from safetensors.numpy import load_file

HERE = pathlib.Path(__file__).parent

def hidden(name):
    return name[::-1]  # so that no text of this file gives the name away

@functools.cache
def value(**keys):
    return float({read})

def weights(residual, context, **keys):
    return abs(residual) ** value(**keys)
"""


def put(path, value):
    """Write the number `value` in the format that the name of `path` stands for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pd.DataFrame({"v": [value]}).to_parquet(path)
    elif path.suffix == ".st":
        save_file({"v": np.array(value)}, path)
    elif path.suffix == ".bin":
        np.array([value]).tofile(path)
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA user_version = {value:.0f}")
    else:
        path.write_text(str(value))


def with_plug_in(lab, read, keys=""):
    lab.write("filter/own.yaml", f"_target_: own.weights\n_partial_: true\n{keys}")
    lab.write("filter/own.py", PLUG_IN.format(read=read))
    lab.write("s.yaml", "estimator: spectral\nfilter: own\nd: 4\nsamples: 20\ninputs: uniform")


def left(lab, overrides=""):
    return lab.run(f"plan s.yaml {overrides}").out.splitlines()[-1].partition("done, ")[2]


def backwards(name):
    return f"hidden({name[::-1]!r})"


def text(name):
    return f"open({backwards(name)}).read()"


# What the plug-in reads, and the file whose change or appearance would alter that.
READS = {
    f"pd.read_parquet({backwards('t.parquet')}).v[0]": "t.parquet",
    f"pq.read_table({backwards('../t.parquet')})[0][0].as_py()": "../t.parquet",
    f"np.memmap({backwards('x.bin')}, float)[0]": "x.bin",
    text("../data/x.txt"): "../data/x.txt",
    text(".cache/x.txt"): ".cache/x.txt",
    f"ThreadPoolExecutor().submit(lambda: {text('thread.txt')}).result()": "thread.txt",
    f"sqlite3.connect({backwards('x.db')}).execute('PRAGMA user_version').fetchone()[0]": "x.db",
    f"load_file(HERE / {backwards('w.st')})['v']": "filter/w.st",
    "load_file(f'w{0 * len(keys)}.st')['v']": "w0.st",
    f"load_file(keys['data_dir'] + {backwards('/w.st')})['v']": "../kept/w.st",
    "subprocess.getoutput('cat ../cat.txt')": "../cat.txt",
    text("named.txt"): "named.txt",  # by the second cell's config too
    "pq.read_table(keys['parts'])[0].length()": "../parts/new.parquet",
    f"len(glob.glob({backwards('some/*.txt')}))": "some/new.txt",
    f"len(list(HERE.glob({backwards('none/*')})))": "filter/none/new.txt",
    f"os.path.exists({backwards('../new.txt')})": "../new.txt",
    f"(HERE / {backwards('new.txt')}).is_file()": "filter/new.txt",
    "os.makedirs('made', exist_ok=True) or load_file('made/w.st')['v']": "made/w.st",
    "sqlite3.connect('file:u.db?mode=ro', uri=True).execute('PRAGMA user_version').fetchone()[0]": (
        "u.db"
    ),
    "(one := open('own.txt').read(), open('own.txt', 'w').write(one))[0]": "own.txt",
}


def test_a_change_to_anything_that_a_plug_in_read_leaves_its_cells_to_do(lab):
    keys = "data_dir: ../kept\nparts: ../parts\nother: null"
    with_plug_in(lab, f"np.mean(list(map(float, [{', '.join(READS)}])))", keys)
    there = [name for name in READS.values() if "new." not in name]
    for name in [*there, "../parts/old.parquet", "some/old.txt"]:
        put(lab.folder / name, 1.0)
    cells = "filter.other=none,named.txt"
    lab.run(f"sweep s.yaml {cells}")
    missed = []
    for name in READS.values():
        path = lab.folder / name
        before = path.read_bytes() if name in there else None
        put(path, 2.0)
        missed += [name] * (left(lab, cells) != "2 left.")
        path.write_bytes(before) if before else path.unlink()
        if path.parent.name == "none":
            path.parent.rmdir()
    assert not missed
    assert left(lab, cells) == "0 left."


def test_the_new_numbers_replace_the_old_and_the_cause_is_named(lab):
    with_plug_in(lab, text("../x.txt"))
    for value in (1.0, 3.0):
        put(lab.folder / "../x.txt", value)
        shown = lab.run("sweep s.yaml").out
    assert "a change to the file ../x.txt" in shown and "0 done, 1 left" in shown
    lab.run("sweep s.yaml study=fresh")
    assert lab.export("s")["overlap"].tolist() == lab.export("fresh")["overlap"].tolist()
    assert "versions" not in lab.run("status").out


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs /dev/shm")
def test_a_file_in_shared_memory_counts_and_a_device_does_not(lab):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        put(path := Path(folder, "x.txt"), 1.0)
        with_plug_in(lab, f"{text(str(path))} + open('/dev/null').read()")
        lab.run("sweep s.yaml")
        assert left(lab) == "0 left."
        put(path, 3.0)
        shown = lab.run("sweep s.yaml").out
    assert f"{path}" in shown and "0 done, 1 left" in shown and "null" not in shown


@pytest.mark.parametrize("folder", ["site-packages", "target"])
def test_a_new_version_of_a_library_or_of_what_it_requires_counts(lab, folder):
    def install(name, version, requires=""):
        info = f"../{folder}/{name}_dist.dist-info"
        lab.write(f"../{folder}/{name}/__init__.py", "POWER = 1")
        lab.write(f"{info}/RECORD", f"{name}/__init__.py,,")
        lab.write(f"{info}/METADATA", f"Name: {name}_dist\nVersion: {version}\n{requires}")

    with_plug_in(lab, "1")
    with (lab.folder / "filter/own.py").open("a") as file:
        file.write("def later():\n    import upper\n")
    lab.environment["PYTHONPATH"] = str(lab.folder.parent / folder)
    if folder == "target":  # a library that was missing counts once it is there
        lab.run("sweep s.yaml")
    install("upper", "1.0", "Requires-Dist: lower_dist>=1"), install("lower", "1.0")
    assert "0 done" in lab.run("sweep s.yaml").out
    assert left(lab) == "0 left."
    install("lower", "1.1")
    assert left(lab) == "1 left."
    install("lower", "1.0"), install("upper", "1.1", "Requires-Dist: lower_dist>=1")
    assert "the library upper" in lab.run("plan s.yaml").out


def test_output_and_unrelated_files_change_nothing(lab):
    noisy = (
        "print(1, file=open('own.log', 'a')), os.makedirs('out', exist_ok=True), "
        "np.save(f'out/{os.urandom(4).hex()}.npy', 1), "
        "(t := tempfile.mkdtemp()), np.save(t + '/x', 1), os.listdir(t), shutil.rmtree(t), "
        "glob.glob('*.csv'), 1"
    )
    with_plug_in(lab, f"({noisy})[-1]")
    lab.write("own.log"), lab.write("out/first.npy")
    lab.run("sweep s.yaml")
    for command in ("sweep s.yaml seed=1", "export s", "report s --out paper"):
        lab.run(command)
    lab.write("../notes.txt"), lab.write("filter/unused.py"), lab.write("filter/notes.txt")
    lab.write("s.yaml", (lab.folder / "s.yaml").read_text() + "\nseed: 0,1,2")
    assert left(lab) == "1 left."


def test_a_project_may_move_but_another_copy_of_a_plug_in_has_its_own_files(lab, tmp_path):
    with_plug_in(lab, f"(HERE / {backwards('x.txt')}).read_text()")
    put(lab.folder / "filter/x.txt", 1.0)
    lab.run("sweep s.yaml")
    lab.folder = lab.folder.rename(tmp_path / "moved")
    assert left(lab) == "0 left."
    lab.write("other/own.py", (lab.folder / "filter/own.py").read_text())
    (lab.folder / "filter/own.py").unlink()
    put(lab.folder / "other/x.txt", 2.0)
    assert left(lab, "--config-dir other") == "1 left."


def test_a_file_that_is_edited_during_a_sweep_leaves_no_run_that_passes_for_new(lab):
    spy = lab.folder / "spy.py"
    spy.write_text(spy.read_text() + "\nSCALE = open('x.txt').read()\n")
    hold, line = lab.write("hold-40"), "run estimator=spy d=6 samples=40"
    lab.write("x.txt", "1")
    command = lab.start(line)
    command.wait_for(lab.fits)
    lab.write("x.txt", "22"), hold.unlink()
    command.wait()
    assert "0 done, 1 left" in lab.run(line).out
    assert "1 done, 0 left" in lab.run(line).out


def test_a_text_that_happens_to_name_a_folder_is_no_read(lab):
    with_plug_in(lab, "{'data': 1}['data']")
    lab.write("data/old.txt")
    lab.run("sweep s.yaml")
    lab.write("data/new.txt")
    assert left(lab) == "0 left."


def test_a_file_that_python_opens_counts_where_no_witness_can_be_called(lab):
    with_plug_in(lab, text("x.txt") + " or keys['data']", "data: kept")
    for name in ("x.txt", "kept/w.st"):
        put(lab.folder / name, 1.0)
    lab.run("sweep s.yaml")
    lab.store.client.set_tag(lab.store.runs("s")[0].id, MACHINE, "another")
    for name, cause in {"x.txt": "the file x.txt", "kept/w.st": "the folder kept"}.items():
        assert cause not in lab.run("plan s.yaml").out
        put(lab.folder / name, 2.0)
        assert cause in lab.run("plan s.yaml").out
