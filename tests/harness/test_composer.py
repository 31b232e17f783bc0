"""Options are checked, and put together as Hydra would compose them."""

from itertools import zip_longest

import pytest

from fpca.harness.config import request
from fpca.harness.config.catalog import Catalog
from fpca.harness.config.composer import Composer
from fpca.harness.trial import build
from fpca.schema.keys import GROUPS


def assert_as_by_hydra(folder, choices):
    quick, by_hydra = (Composer(Catalog.of([folder])) for _ in range(2))
    by_hydra.hydra({}, choices)
    assert repr(quick.base(choices)) == repr(by_hydra.base(choices))  # types and order too


def test_every_built_in_option(tmp_path):
    for names in zip_longest(*map(Catalog.of().options, GROUPS)):
        assert_as_by_hydra(tmp_path, {g: one for g, one in zip(GROUPS, names, strict=True) if one})


@pytest.mark.parametrize("name", ["mine", "filtered_pca"], ids=["chosen", "by default"])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeff_target_: a.B\r\nrate: 1e-3\r\nneeded: ???\r\nof: {d: '${d}', 2: [null, '7']}",
        "",
        "defaults: [ridge, _self_]\nlabel: Mine",
        "# @package _global_\nestimator: {_target_: a.B}\nteacher: {order: 9}\nd: 7",
        "#@package   estimator.inner\n_target_: a.B",
    ],
)
def test_an_option_of_ones_own(tmp_path, name, content):
    (tmp_path / "estimator").mkdir()
    (tmp_path / f"estimator/{name}.yaml").write_text(content, "utf-8")
    assert_as_by_hydra(tmp_path, {"estimator": name} if name == "mine" else {})


@pytest.mark.parametrize(
    ("name", "content", "choices", "cause"),
    [
        ("teacher/fan.yaml", b"order: 010", {}, r"fan\.yaml, line 1: .* base 8"),
        ("teacher/fan.yml", b"order: 10", {}, r"Rename .*fan\.yml"),
        ("filter/quantile.yaml", b"keep: 1:5", {"estimator": "spectral"}, "quantile.* base 60"),
        ("net/own.yaml", "a: 1".encode("utf-16"), {"net": "own"}, r"own\.yaml: .* UTF-8"),
        ("net/own.yaml", "\ufeff# @package _global_".encode(), {"net": "own"}, "byte-order mark"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_every_file_in_force_is_checked(tmp_path, name, content, choices, cause, is_first):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_bytes(content)
    composer = Composer(Catalog.of([tmp_path]))
    with pytest.raises(ValueError, match=cause):
        composer.hydra({}, choices) if is_first else composer.base(choices)


def test_each_table_of_a_sweep_is_loaded_once_to_read_the_request(monkeypatch):
    loaded, shape = [], build.table_shape
    monkeypatch.setattr(build, "table_shape", lambda node: loaded.append(node) or shape(node))
    tables = ["teacher=table", "seed=0,1", "teacher.path=sklearn:iris,sklearn:wine"]
    specs = request.read(None, tables, [], sweep=True).specs
    found = {(spec.config["teacher"]["path"], spec.config["d"]) for spec in specs}
    assert found == {("sklearn:iris", 4), ("sklearn:wine", 13)}
    assert (len(specs), len(loaded)) == (4, 2)
