"""Python objects as the values of keys: their settings, and what makes them another version."""

import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import randint
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import fpca
from fpca.baselines import SAVE
from fpca.core.filters import Quantile
from fpca.core.network import Network
from fpca.harness.config import objects, request
from fpca.harness.identity import live
from fpca.harness.identity.fingerprint import Fingerprint
from fpca.harness.running import cells
from fpca.harness.running.session import session

CELL = """
import dataclasses, enum
POWER, WORDS, TABLE = 2, {"a", "b", "c"}, np.arange(3.0)

class Mode(enum.Enum):
    PLAIN = 1

@dataclasses.dataclass
class Base:
    width: int = 8

    @property
    def half(self):
        return self.width / 2

@functools.cache
def helper(x, shift=0):
    return x ** POWER + shift if x else helper(1)

def outer(scale):
    return lambda: scale

inner = outer(5)

class Mine(Base, BaseEstimator):
    '''Words.'''

    def fit(self, X, y):
        self.size_ = [helper(one) for one in TABLE], inner(), len(WORDS), Mode.PLAIN, self.half
        return self
"""


@pytest.fixture(autouse=True)
def within_a_session(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with session():
        yield


def planned(name=None, **keys):
    return cells.distinct(request.read(name, objects.content(keys), [], sweep=True))


def built(**keys):
    (one,) = planned(**keys)
    return cells.components(one.spec, one.cell)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("POWER, WORDS, TABLE = 2", "POWER, WORDS, TABLE = 3"),
        ('"c"', '"d"'),
        ("arange(3.0)", "arange(4.0)"),
        ("shift=0", "shift=1"),
        ("+ shift", "- shift"),
        ("outer(5)", "outer(6)"),
        ("width / 2", "width / 3"),
        ("PLAIN = 1", "PLAIN = 2"),
        ("len(WORDS)", "max(WORDS)"),
    ],
)
def test_an_edit_of_anything_that_an_object_refers_to_is_another_version(kernel, old, new):
    one, other = (Fingerprint(kernel(text)["Mine"]) for text in (CELL, CELL.replace(old, new)))
    assert one.digest != other.digest


def test_words_layout_use_and_other_names_change_nothing(kernel):
    reworded = CELL.replace("Words.", "Others.").replace(
        "        return self\n", "        return self  # done\n"
    )
    first, second = kernel(CELL), kernel(f"\n\nUNUSED = 1\n{reworded}")
    second["Mine"]().fit(None, None).get_params()
    assert Fingerprint(first["Mine"]).digest == Fingerprint(second["Mine"]).digest
    source = Fingerprint(first["Mine"]).source
    assert all(text in source for text in ("class Mine", "@functools.cache", "POWER = 2"))


def test_the_state_of_a_global_generator_is_no_part_of_an_object():
    def key():
        np.random.rand()
        (one,) = planned(estimator=RandomizedSearchCV(SAVE(), {"n_slices": randint(2, 9)}))
        return one.cell.key

    assert key() == key()


def test_a_class_and_its_instance_have_the_settings_of_a_yaml_file(kernel):
    Mine = kernel(CELL)["Mine"]
    four, eight = planned(estimator=[Mine(4), Mine, Mine(np.int64(8))])
    assert {"estimator": "Mine", "estimator.width": 4}.items() <= four.cell.settings.items()
    assert eight.name == "fan Mine estimator.width=8 seed=0"
    swept = planned(estimator=Mine, estimator__width=np.array([4, 8]))
    assert [one.cell for one in swept] == [four.cell, eight.cell]
    assert built(estimator=Mine("d/2"), d=10).estimator().width == 5


def test_a_search_over_a_pipeline_is_built_again_as_it_was():
    steps = make_pipeline(MinMaxScaler((-1, 1)), MLPRegressor(hidden_layer_sizes=(3, 2)))
    search = GridSearchCV(steps, {"mlpregressor__alpha": np.logspace(-2, 0, 3)}, cv=KFold(2))
    (one,) = planned(estimator=search)
    assert one.cell.settings["estimator.estimator.steps.1.1.hidden_layer_sizes"] == "[3,2]"
    made = built(estimator=search).estimator()
    assert made.estimator[0].feature_range == (-1, 1) and made.cv.n_splits == 2
    assert made.estimator[1].random_state is not None and steps[1].random_state is None
    assert made.param_grid["mlpregressor__alpha"] == pytest.approx([0.01, 0.1, 1])


def test_a_built_in_object_has_its_public_name_and_may_be_told():
    (one,) = planned(estimator=SAVE("${told:k}"))
    assert one.spec.config["estimator"]["_target_"] == "fpca.baselines.SAVE"
    made = built(estimator=fpca.Spectral(Quantile(0.3), "${told:k}")).estimator()
    assert (made.filter, made.n_components) == (Quantile(0.3), 2)


def test_an_object_that_its_parameters_do_not_rebuild_is_used_as_it_is(kernel):
    Doubling = kernel("class D:\n def __init__(self, width=1): self.width = 2 * width")["D"]
    edited = Doubling(0)
    edited.extra = np.ones(2)
    assert built(estimator=Doubling(3)).estimator().width == 6
    parts = built(estimator=edited)
    parts.estimator().extra += 1
    assert parts.estimator().extra.tolist() == [1, 1]
    assert len(planned(estimator=[Doubling(3), Doubling(4), edited])) == 3


def test_links_are_told_apart_by_their_text_their_defaults_and_what_they_hold(kernel):
    names = kernel(
        "two = [lambda z1, z2: z1*z2, lambda z1, z2: np.maximum(z1, z2)]\n"
        "def power(p):\n    def link(z): return z**p\n    return link\n"
        "def wave(z, rate=1): return np.sin(rate * z)"
    )
    links = [*names["two"], *map(names["power"], (2, 3)), np.abs, "z1^2"]
    assert [one.cell.settings["teacher.link"] for one in planned(link=links)] == [
        *("lambda z1, z2: z1 * z2", "lambda z1, z2: np.maximum(z1, z2)"),
        *("link (p=2)", "link (p=3)", "absolute", "z1^2"),
    ]
    waves = planned(link=names["wave"], link__rate=[1, 2])
    assert [one.cell.settings["teacher.link.rate"] for one in waves] == [1, 2]
    assert planned(link=partial(names["wave"], rate=2))[0].cell == waves[1].cell
    network = Network([np.eye(2), np.ones((1, 2))])
    assert built(link=network).task.teacher.widths == network.widths


def test_a_data_frame_is_a_table_that_is_known_by_its_contents():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=["a", "d", "y"])
    keys = {"estimator": "ridge", "teacher__target": "d"}
    assert built(teacher=frame.set_index("a"), **keys).task.columns == ("a", "y")
    assert len(planned(teacher=[frame, frame.copy(), frame.assign(y=frame.y + 1)], **keys)) == 2


def test_keywords_replace_the_axes_of_a_study_and_may_hold_alternatives(tmp_path):
    (tmp_path / "s.yaml").write_text("teacher: fan\nd: 8,9\nseed: 0,1")
    methods = [{"estimator": "sir", "estimator__n_slices": (4, 8)}, {"estimator": "phd"}]
    found = planned("s", d="range(10,12)", teacher__order=6, methods=methods)
    assert len(found) == 12 and {one.cell.settings["d"] for one in found} == {10, 11}


def test_mistakes_are_named(kernel):
    names = kernel("def one(r, c): return r\nfirst = one\ndef one(r, c): return -r")
    for keys, cause in [
        ({"teacher": lambda z1: z1}, "as link"),
        (
            {"estimator": "spectral", "filter": [names["first"], names["one"]]},
            "a name or a YAML file",
        ),
        ({"probes": [lambda *_: {}, lambda *_: {}]}, "one name"),
        ({"estimatr": "sir"}, "Did you mean 'estimator'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            planned(**keys)
    with pytest.raises(ValueError, match="cannot be sent"):
        live.known[live.token(threading.Lock(), "lock")].packed  # noqa: B018
