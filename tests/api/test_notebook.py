"""The example notebook, in a real kernel."""

import sys

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from tests.support.commands import ROOT

# Which the kernel compares before the first cell and after the last.
STATE = (
    "import logging, os, random, signal, sys, matplotlib as mpl\n"
    "state = lambda: (os.getcwd(), list(sys.path), signal.getsignal(2), os.stat, random.getstate(),"
    " dict(dict.items(mpl.rcParams)), list(logging.root.handlers), logging.root.level)\n"
    "before = state()"
)


def outputs(folder, *, sweep_only=False):
    """Run the notebook at a small size in a new kernel, and return all that it has shown."""
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    cells = [one.replace("[10, 20, 40]", "[4, 8]").replace("range(3)", "0") for one in cells]
    if sweep_only:
        cells = [one.replace("fpca.limit", "dict").removesuffix("study") for one in cells[:-2]]
    cells = [STATE, *cells, "assert state() == before"]
    notebook.cells = list(map(nbformat.v4.new_code_cell, cells))
    manager = AsyncKernelManager(transport="tcp", ip="127.0.0.1")
    manager.kernel_spec.argv[0] = sys.executable
    client = NotebookClient(notebook, manager, resources={"metadata": {"path": folder}})
    client.execute(cleanup_kc=True)
    return [one for cell in notebook.cells for one in cell.outputs]


def test_it_goes_from_an_idea_to_a_figure_and_computes_nothing_after_a_restart(lab):
    shown = outputs(lab.folder)
    assert not [one for one in shown if one.get("name") == "stderr"]
    text = str(shown)
    assert all(part in text for part in ("0 done, 6 left", "<progress", " fits", "<img", "limit"))
    assert (lab.folder / "ripples.pdf").is_file()
    assert "6 done, 0 left" in str(outputs(lab.folder, sweep_only=True))
    assert "Top rows" in lab.run("report ripples").out
