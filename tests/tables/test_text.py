"""Packed text, and rows of totals under any name."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from fpca.tables import columns, delimited
from fpca.tables.totals import row_of_totals
from tests.tables.test_loading import FRAME, load

AMOUNTS = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (30, 3)), columns=["a", "b", "y"])


def total(frame, name="Insgesamt"):
    return frame.sum().to_frame(name).T


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_packed_text_gives_the_same_numbers_and_a_broken_archive_says_so(tmp_path, ending):
    FRAME.to_csv(path := tmp_path / f"table.csv.{ending}", index=False)
    assert np.array_equal(load(path).X, FRAME[["a b", "c"]])
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="cannot be unpacked"):
        load(path)


def test_an_archive_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        for name in ("a.csv", "b.csv", "__MACOSX/._a.csv"):
            archive.writestr(name, FRAME.to_csv())
    with pytest.raises(ValueError, match="It holds 2 files"):
        load(tmp_path / "two.zip")


def test_the_limit_on_size_holds_for_the_unpacked_text(tmp_path, monkeypatch):
    for module in (columns, delimited):
        monkeypatch.setattr(module, "MAX_BYTES", 20_000)
    pd.concat([FRAME] * 25).to_csv(tmp_path / "table.csv.gz")
    with pytest.raises(ValueError, match="more than the limit"):
        load(tmp_path / "table.csv.gz")


@pytest.mark.parametrize(
    ("parts", "line"),
    [
        ([AMOUNTS, total(AMOUNTS)], 32),
        ([AMOUNTS.round(1), total(AMOUNTS).round(0)], 32),
        ([total(AMOUNTS), AMOUNTS], 2),
        ([AMOUNTS[:10], total(AMOUNTS[:10]), AMOUNTS[10:]], 12),
        ([AMOUNTS, total(AMOUNTS), total(AMOUNTS / 30, "Mean")], 32),
        ([AMOUNTS, total(AMOUNTS).assign(a=5.0)], 32),
        ([AMOUNTS.assign(y=AMOUNTS.y[5:]), total(AMOUNTS.assign(y=AMOUNTS.y[5:]))], 32),
        ([(AMOUNTS - 5).round(3), total(AMOUNTS - 5).round(3)], 32),
    ],
    ids=["last", "rounded", "first", "subtotal", "before means", "a mean", "gaps", "mixed signs"],
)
def test_a_row_of_totals_is_known_by_its_values(tmp_path, parts, line):
    for has_names in (True, False):
        pd.concat(parts).to_csv(path := tmp_path / f"{has_names}.csv", index=has_names)
        with pytest.raises(ValueError, match=f"line {line} is a total"):
            load(path)


def test_a_row_that_is_only_named_total_is_data(tmp_path):
    AMOUNTS.rename(index={29: "Total"}).to_csv(tmp_path / "companies.csv")
    assert len(load(tmp_path / "companies.csv").y) == 30


@pytest.mark.parametrize(
    "law",
    [
        lambda rng, shape: rng.standard_normal(shape).round(1),
        lambda rng, shape: rng.choice([-1.0, 1.0], shape),
        lambda rng, shape: rng.poisson(1.0, shape) * 1.0,
        lambda rng, shape: rng.lognormal(0, 2, shape),
        lambda rng, shape: 1.0 * (rng.random(shape) < 0.1),
        lambda rng, shape: 2.0 ** np.arange(shape[1]) * rng.normal(1, 0.01, shape),
    ],
    ids=["rounded", "signs", "counts", "log-normal", "sparse", "doubling"],
)
def test_ordinary_rows_are_no_totals(law):
    rng = np.random.default_rng(0)
    shapes = [(d, n) for d in (2, 4) for n in (8, 20, 200)] * 25
    assert sum(row_of_totals(list(law(rng, shape))) is not None for shape in shapes) <= 1
