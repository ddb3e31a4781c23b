"""Values from the definitions in 60-digit arithmetic, and from quadrature."""

import json
from pathlib import Path

import numpy as np
import pytest

import banditlab as bl

REFERENCE = Path(__file__).parents[1] / "reference"
LINEAR = json.loads((REFERENCE / "linear_exact.json").read_text())["cases"]
SEQSEW = json.loads((REFERENCE / "seqsew_exact.json").read_text())


def trained(expression, case):
    learner = bl.parse(expression).start(bl.Problem(**case["problem"]), seed=0)
    for x, y, repeats in zip(np.array(case["X"]), case["y"], case["repeats"], strict=True):
        for _ in range(repeats):
            learner.learn(x, y)
    return learner


def linear_cases(kind):
    return [
        pytest.param(case, expression, id=f"{case['name']}-{expression}")
        for case in LINEAR
        for expression in case[kind]
    ]


@pytest.mark.parametrize(("case", "expression"), linear_cases("predictions"))
def test_predictions(case, expression):
    found = trained(expression, case).predict(case["arms"])
    assert found == pytest.approx(case["predictions"][expression], abs=case["tolerance"], rel=0)


@pytest.mark.parametrize(("case", "expression"), linear_cases("scores"))
def test_scores(case, expression):
    found = trained(expression, case).scores(case["arms"])
    assert found == pytest.approx(case["scores"][expression], abs=case["tolerance"], rel=0)


@pytest.mark.parametrize("case", SEQSEW, ids=lambda case: case["name"])
def test_seqsew(case):
    given = case["parameters"]
    oracle = bl.SeqSEW(
        given.get("tau", "doubling"),
        eta=given.get("eta", "paper"),
        threshold=given.get("B"),
        particles=20_000,
    )
    model = oracle.start(bl.Problem(len(case["X"][0])), seed=0)
    found = []
    for x, y in zip(case["X"], case["y"], strict=True):
        found.append(model.predict(x))
        model.learn(x, y)
    tolerance = 0.01 if case["variant"] == "automatic" else 0.03
    assert found == pytest.approx(case["predictions"], abs=tolerance, rel=0)
