"""Tables of real data, as people save them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from fpca import data
from fpca.data import Stored
from fpca.harness.config import request
from fpca.tables.loading import table

FRAME = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 3)) * [1e-3, 1, 1e3])
FRAME.columns = ["a b", "y", "c"]
CSV = FRAME.to_csv(index=False)
LINES = CSV.splitlines(keepends=True)
BARE = "".join(LINES[1:])
NAMES = [f"plant {letter}" for letter in "abcdefghijklmnopqrst"]


def load(path, seed=0, **settings):
    return table(None, np.random.default_rng(seed), str(path), **{"target": "y"} | settings)


def written(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def with_line(number, line):
    return "".join([*LINES[: number - 1], line + "\n", *LINES[number:]])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (CSV, {}),
        *((CSV.replace(",", separator), {}) for separator in (";", "\t", "|", ", ")),
        (FRAME.to_csv(index=False, sep=" ").replace("\n", "\n   "), {}),
        ("\ufeff" + CSV.replace("\n", "\r\n"), {}),
        ("\n,,\n" + CSV.replace("\n", "\n\n,,\n"), {}),
        (CSV.replace("\n", ",\n"), {}),
        ("Measurements of y, taken in May\n\n" + CSV, {}),
        (FRAME.to_csv(), {}),
        (CSV.upper().replace("-", "−"), {}),
        (FRAME.to_csv(index=False, sep=";", decimal=","), {"decimal_comma": True}),
        (FRAME.assign(name=NAMES).to_csv(index=False), {"drop": ["name"]}),
        # NumPy's savetxt, whose header need not have the separator of its rows.
        ("# " + CSV, {}),
        ("# Made in May\n# a y c\n" + BARE.replace(",", " "), {}),
        ("# a,y,c\n" + BARE.replace(",", " "), {}),
        ("# a y c\n" + BARE, {}),
        # R's write.table, whose header is one field short.
        *((FRAME.to_csv(index_label=False, sep=separator), {}) for separator in " \t,"),
        (FRAME.set_axis(NAMES).to_csv(index_label=False, sep=" ", quoting=2), {}),
        *((BARE.replace(",", separator), {"target": 2}) for separator in ",; \t"),
        (BARE.replace(",", " ").replace(".", ","), {"target": 2, "decimal_comma": True}),
        ("# made by us\n" + BARE.replace(",", " "), {"target": 2}),
        ("Measurements\n" + BARE, {"target": 2}),
        (FRAME.to_csv(header=False), {"target": 3}),
        (FRAME.set_axis(range(3), axis=1).to_csv(), {"target": 1}),
        (CSV.replace("a b,y,c", "2019,y,2020"), {}),
        (CSV.replace("a b,y,c", "2018,2019,2020"), {"target": 2019}),
        *((FRAME.to_csv(index_label=name), {}) for name in ("rownames", "ID", "Unnamed: 0", "#")),
        (FRAME.set_axis(NAMES).to_csv(index_label="id"), {}),
        (CSV + "Source: our own measurements\n", {}),
    ],
    ids=lambda value: "",
)
def test_a_file_gives_the_same_numbers_however_it_was_saved(tmp_path, text, settings):
    task = load(written(tmp_path, text), **settings)
    assert np.array_equal(np.c_[task.X, task.y], FRAME[["a b", "c", "y"]])


def test_parquet_gives_the_same_numbers_and_names_a_bad_row(tmp_path):
    FRAME.to_parquet(tmp_path / "table.parquet")
    assert np.array_equal(load(tmp_path / "table.parquet").X, FRAME[["a b", "c"]])
    FRAME.assign(c=FRAME.c.mask(FRAME.index == 4, np.inf)).to_parquet(tmp_path / "holed.parquet")
    with pytest.raises(ValueError, match="In row 5, the column 'c' holds 'inf'"):
        load(tmp_path / "holed.parquet")


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (with_line(4, "1,2,red"), {}, "line 4, the column 'c' holds 'red'"),
        ("Title\n\n" + with_line(4, "1,x,3"), {}, "line 6, the column 'y' holds 'x'"),
        (FRAME.assign(c="5%").to_csv(), {}, "line 2, the column 'c' holds '5%'"),
        (FRAME.assign(c=NAMES).to_csv(), {}, r"'c' holds text.*drop=\[c\]"),
        (FRAME.assign(y=[*"abcd"] * 5).to_csv(), {}, "numbers or two words"),
        (
            FRAME.to_csv() + FRAME.sum().to_frame("Total").T.to_csv(header=False),
            {},
            "line 22 is a total",
        ),
        ("a,y\n" + "".join(f"{i},{i},5\n" for i in range(9)), {}, "Line 2 has a value in a column"),
        (CSV.replace("a b,y,c", "y,c"), {}, "Line 2 has a value in a column"),
        (LINES[0], {}, "no rows"),
        (with_line(4, "1,2,inf"), {}, "line 4, the column 'c' holds 'inf'"),
        *((with_line(n, "1,2,3,5"), {}, f"Line {n} has a value in a column") for n in (2, 7)),
        *((with_line(n, "1,5,2,5,3,5"), {}, f"Line {n} has a value in a column") for n in (2, 7)),
        (CSV.replace(",", ";").replace(".", ","), {}, "line 2.*decimal_comma=true"),
        (CSV.replace(",", ";"), {"decimal_comma": True}, "line 2.*decimal_comma=false"),
        (CSV, {"target": "yy"}, "'yy'. Did you mean 'y'"),
        (CSV, {"target": None}, "teacher.target=c"),
        (CSV, {"drop": ["z"]}, "Unknown column: 'z'"),
        (CSV.replace("a b", "y"), {}, "More than one column"),
        (BARE, {}, "no header, so its columns are 1 to 3"),
        (BARE, {"target": None}, "teacher.target=3"),
        ("", {}, "two or more columns"),
        ("".join(LINES[:3]), {}, "2 rows, too few"),
        (CSV.encode("utf-16"), {}, "not UTF-8"),
    ],
    ids=lambda value: "",
)
def test_a_bad_file_names_the_place(tmp_path, text, settings, cause):
    with pytest.raises(ValueError, match=cause):
        load(written(tmp_path, text), **settings)


@pytest.mark.parametrize(
    "name", ["mass (kg)", "owner's, or not", 'a 5" disk', "C:\\", "größe", "null", "1e3", "$HOME"]
)
def test_the_advice_works_as_it_is_printed_whatever_a_column_is_called(tmp_path, name):
    def followed(frame, *overrides):
        frame.to_csv(tmp_path / "table.csv", index=False)
        given = ["teacher=table", f"teacher.path={tmp_path}/table.csv"]
        with pytest.raises(ValueError) as refusal:
            request.read(None, [*given, *overrides], [], sweep=False)
        advice = shlex.split(re.search(r"(?:as in|out with) (.*)\.$", str(refusal.value))[1])
        (spec,) = request.read(None, [*given, *overrides[:1], *advice], [], sweep=False).specs
        return spec.config["teacher"]

    assert followed(FRAME.assign(**{name: FRAME.y}))["target"] == name
    with_text = FRAME.assign(**{name: NAMES, "town": NAMES})
    assert followed(with_text, "teacher.target=y", "teacher.drop=c")["drop"] == ["c", name, "town"]


@pytest.mark.parametrize("gap", ["", "?", "NA", "nan", "."])
def test_rows_with_a_missing_value_are_left_out_and_counted(tmp_path, gap):
    holed = FRAME.assign(c=FRAME.c.drop([3, 7]), y=FRAME.y.drop([0, 7]))
    task = load(written(tmp_path, holed.to_csv(index=False, na_rep=gap)))
    assert np.array_equal(np.c_[task.X, task.y], holed.dropna()[["a b", "c", "y"]])
    assert "left out: 3 of 20 (2 in 'y'" in task.description


def test_words_become_indicators_as_in_r(tmp_path):
    frame = FRAME.assign(c=["red", "None", "Red", "blue"] * 5, y=["no", "yes"] * 10)
    frame.astype({"c": "category"}).to_parquet(tmp_path / "table.parquet")
    for path in (written(tmp_path, frame.to_csv(index=False)), tmp_path / "table.parquet"):
        task = load(path)
        assert task.columns == ("a b", "c=none", "c=red")
        assert task.X[:4, 1:].tolist() == [[0, 1], [1, 0], [0, 1], [0, 0]]
        assert task.y[:2].tolist() == [-1, 1]
        assert "'c' becomes 2 indicators, for 'none', 'red' against 'blue'" in task.description
    bare = load(written(tmp_path, frame.to_csv(index=False, header=False)), target=2)
    assert np.array_equal(bare.X, task.X)
    words = frame[["c", "y"]].to_csv(index=False, header=False)
    assert np.array_equal(load(written(tmp_path, words), target=2).X, task.X[:, 1:])


def test_a_measurement_is_never_taken_for_row_numbers(tmp_path):
    task = load(written(tmp_path, FRAME.assign(Id=FRAME.c, day=range(20)).to_csv(index=False)))
    assert task.columns == ("a b", "c", "Id", "day") and "'day' counts" in task.description


def test_one_table_has_one_description_under_any_name(tmp_path):
    assert len({load(written(tmp_path, CSV, name)).description for name in ("a.csv", "b.txt")}) == 1


@pytest.mark.parametrize("seed", range(5))
def test_copies_of_a_row_lie_on_one_side(seed):
    rng = np.random.default_rng(seed)
    rows = np.repeat(rng.standard_normal((100, 3)), np.arange(100) % 4 + 1, axis=0)
    task = data.Table(rows[:, :2], rows[:, 2], rng)
    ((_, test),) = task.test_rows(None)
    _, training = Stored(task, task.max_rows).arrays()
    assert not {*test} & {*training}
    assert len(training) == 200 and 46 < len(test) <= 50


def test_each_seed_holds_out_its_own_rows_and_nests_the_rest(tmp_path):
    path, held = written(tmp_path, CSV), []
    for seed in (0, 1):
        task = load(path, seed)
        ((_, test),) = task.test_rows(None)
        (_, few), (_, training) = Stored(task, 5).arrays(), Stored(task, 16).arrays()
        assert sorted([*training, *test]) == sorted(FRAME.y)
        assert np.array_equal(few, training[:5])
        loss = data.test_loss(task, lambda X: np.full(len(X), 0.5), None)
        assert loss == pytest.approx(np.mean((test - 0.5) ** 2) / test.var())
        held.append(set(test))
    assert held[0] != held[1]
    with pytest.raises(ValueError, match="at or below 16"):
        Stored(task, 17)


def test_the_tables_of_packages_come_with_their_credit():
    task, (X, y) = load("sklearn:diabetes", target=None), datasets.load_diabetes(return_X_y=True)
    assert np.array_equal(task.X, X) and np.array_equal(task.y, y)
    assert "Source: " in task.description
    assert load("sklearn:linnerud", target="Pulse").d == 3
    assert load("statsmodels:heart", target=None).d == 1
    star = load("statsmodels:star98", target=None)  # it has a second column of labels
    assert star.d == 20 and "NABOVE in" in star.description
    assert np.array_equal(load("statsmodels:star98", target="nabove").X, star.X)
    assert load("sklearn:linnerud", target="pulse").d == 3
    longley = load("statsmodels:longley", target=None)
    assert longley.X.shape == (16, 6) and "TOTEMP in statsmodels" in longley.description
    with pytest.raises(ValueError, match="Did you mean 'longley'"):
        load("statsmodels:longly")


@pytest.mark.parametrize("separator", ";\t|")
@pytest.mark.parametrize("header", [True, False])
def test_spaces_and_commas_within_values_separate_nothing(tmp_path, separator, header):
    frame = FRAME.round(2).set_axis(["a", "y", "c"], axis=1).assign(a=["dark red", "blue"] * 10)
    for decimal, one in [(".", frame), (",", frame), (",", frame.assign(a=frame.c / 2))]:
        text = one.to_csv(index=False, sep=separator, header=header, decimal=decimal)
        settings = {"target": "y" if header else 2, "decimal_comma": decimal == ","}
        task = load(written(tmp_path, text), **settings)
        assert task.d == 2 and np.array_equal(np.c_[task.X[:, 1], task.y], frame[["c", "y"]])


@pytest.mark.parametrize("title", ["Our results\t\t\n", "# Made in 2020\n# Source: our own\n"])
def test_the_spaces_of_a_title_do_not_split_a_name_between_tabs(tmp_path, title):
    task = load(written(tmp_path, title + CSV.replace(",", "\t")))
    assert task.columns == ("a b", "c") and np.array_equal(task.y, FRAME.y)
