"""Links and settings that are typed as formulas."""

import numpy as np
import pytest

from fpca import teachers
from fpca.harness.config import request
from fpca.harness.running import cells as planning
from fpca.harness.spec import Spec
from fpca.harness.trial.build import Components


def specs(*overrides):
    return request.read(None, list(overrides), [], sweep=True).specs


def built(*overrides):
    (spec,) = specs(*overrides)
    return Components(spec, str(overrides))


@pytest.mark.parametrize(
    ("typed", "links"),
    [
        ("max(z1,z2)*z3", ["max(z1,z2)*z3"]),
        ("abs(z1), z1^2 ,min(z1, -z2)", ["abs(z1)", "z1^2", "min(z1, -z2)"]),
        ("(z1>=0)+z2", ["(z1>=0)+z2"]),
        ("z1*z2,'max(z1,z2)'", ["z1*z2", "max(z1,z2)"]),
    ],
)
def test_a_link_is_read_as_it_is_typed(typed, links, cells):
    assert [spec.config["teacher"]["link"] for spec in specs(f"link={typed}")] == links
    in_file = cells(f"link: {typed}")
    assert [one.cell.settings["teacher.link"] for one in in_file] == links
    assert {one.cell.settings["teacher"] for one in in_file} == {"formula"}


def test_a_link_takes_the_place_of_a_studys_teacher_and_stands_beside_no_other(cells):
    (one,) = cells("teacher: fan\nteacher.order: 4,6", "link=abs(z1)")
    assert one.cell.settings["teacher"] == "formula"
    with pytest.raises(ValueError, match="either link or teacher"):
        specs("link=z1", "teacher=fan")
    with pytest.raises(ValueError, match="Did you mean 'link'"):
        specs("lnk=z1")


def test_a_formula_is_the_built_in_teacher_and_may_keep_its_scale():
    X = np.random.default_rng(0).standard_normal((50, 30))
    usual = built("teacher=hermite", "teacher.order=3").task.teacher
    assert built("link=He3(z1)").task.teacher(X) == pytest.approx(usual(X), rel=0.01)
    own = built("link=He3(z1)", "teacher.scaled=false").task.teacher
    assert own(X) == pytest.approx(6**0.5 * usual(X)) and own.variance == pytest.approx(6, rel=0.02)


@pytest.mark.parametrize(
    ("link", "k"),
    [(np.abs, 1), (np.maximum, 2), (lambda a, b, scale=2: a * b * scale, 2), ("z1*z3", 2)],
)
def test_a_link_has_a_coordinate_for_each_argument_that_it_uses(link, k):
    assert teachers.formula(5, np.random.default_rng(0), link).k == k


@pytest.mark.parametrize("link", [lambda z: z[:, 0], lambda *z: z[0]])
def test_a_link_of_another_form_is_told_the_right_one(link):
    with pytest.raises(ValueError, match="one array for each coordinate"):
        teachers.formula(5, np.random.default_rng(0), link)


def test_a_setting_scales_with_d_and_keeps_its_name(cells):
    line = "estimator=online_sgd estimator.batch_size=d/4 estimator.step=d^-1 noise=1/sqrt(d)"
    found = cells("d: 16, 25\nsamples: [3*d, d^2]", *line.split(), "stop_when.overlap=1-1/d")
    for one, (d, batch) in zip(found, [(16, 4), (25, 6)], strict=True):
        parts = planning.components(one.spec, one.cell)
        assert (parts.estimator().batch_size, parts.estimator().step) == (batch, 1 / d)
        assert parts.task.noise.noise == pytest.approx(d**-0.5)
        assert one.spec.samples == [3 * d, d * d]
        assert one.spec.stop_when == {"overlap": pytest.approx(1 - 1 / d)}
        assert one.cell.settings["estimator.batch_size"] == "d/4"
        assert one.cell.settings["noise"] == "1/sqrt(d)"
        assert Spec.stored(one.spec.yaml(), one.cell.settings).config == one.spec.config


def test_a_list_may_hold_formulas():
    teacher = built("d=8", "teacher=deep", "teacher.widths=[d/2,max(d/4,3),2]").task.teacher
    assert tuple(teacher.widths) == (4, 3, 2)


def test_text_that_mentions_d_stays_text(cells, tmp_path):
    rows = "".join(f"{x},{x % 3},{x % 7}\n" for x in range(40))
    (tmp_path / "d").write_text(f"a,d-1,d\n{rows}")
    (one,) = cells("teacher: {_target_: fpca.tables.table, path: d, target: d, drop: [d-1]}")
    assert planning.components(one.spec, one.cell).task.columns == ("a",)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("3d", "each product"), ("d^99", "at most 64"), ("1/(d-30)", "no finite number at d=30")],
)
def test_a_mistake_in_a_setting_is_named(setting, cause):
    with pytest.raises(ValueError, match=cause):
        built("estimator=online_sgd", f"estimator.batch_size={setting}").estimator()
    with pytest.raises(ValueError, match=cause):
        specs(f"noise={setting}")
