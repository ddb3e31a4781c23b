from dataclasses import dataclass

import numpy as np
import pytest

import banditlab as bl


@pytest.mark.parametrize(
    ("expression", "label"),
    [
        ("oful", "OFUL()"),
        (" oful-f ", "OFULf()"),
        ("OFUL^f(reg=sweep([1, 2]))", "OFULf(reg=sweep(1, 2))"),
        ("Linear(fixed_arms=true)", "Linear(fixed_arms=True)"),
        ("epsilon_greedy(epsilon=1/4)", "EpsilonGreedy(epsilon=0.25)"),
        ("OFUL(oracle=Ridge(reg='auto'), delta=0.05)", "OFUL()"),
        ("OFUL(forward(1e-5), radius='tight')", "OFUL(Forward(reg=1e-05), radius='tight')"),
        ("Linear(horizon=10**5, dim=3)", "Linear(dim=3, horizon=100000)"),
        (
            "Drifting(theta=((1, 0), (-1, 0)), n_arms=3)",
            "Drifting(n_arms=3, theta=[[1, 0], [-1, 0]])",
        ),
        ("OFUL(Ridge(reg=sweep(1, 2)))", "OFUL(Ridge(reg=sweep(1, 2)))"),
    ],
)
def test_an_expression_and_its_label_are_one_spelling(expression, label):
    assert repr(bl.parse(expression)) == label == str(bl.parse(label))


def test_numpy_values_are_spelt_plainly_and_large_arrays_by_their_digest():
    assert (
        repr(bl.Linear(arms=np.eye(1), noise_std=np.float64(2)))
        == "Linear(noise_std=2.0, arms=[[1.0]])"
    )
    assert repr(bl.Linear(arms=np.eye(20))) != repr(bl.Linear(arms=-np.eye(20)))
    assert len(repr(bl.Linear(arms=np.eye(20)))) < 40


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("ofull", "did you mean 'OFUL'"),
        ("OFUL(detla=0.1)", "did you mean 'delta'"),
        ("OFUL(Ridge, 0.1)", "name=..."),
        ("OFUL(delta=0.1", "cannot read"),
        ("Linear(arms=sphere)", "text needs quotes"),
        ("Table()", "source"),
        ("Ridge(1/0)", "division by zero"),
        ("Ridge(9**9**9)", "out of range|too large"),
        ("Ridge(sweep())", "at least one value"),
        ("__import__('os').getcwd()", "not allowed"),
        ("open('file', 'w')", "unknown name 'open'"),
        ("OFUL(lambda: 0)", "not allowed"),
    ],
)
def test_a_bad_expression_is_refused_and_never_run(expression, cause):
    with pytest.raises(ValueError, match=cause):
        bl.parse(expression)


@pytest.mark.parametrize(
    "form",
    [
        "OFUL({}",
        "OFUL({})",
        "{}, 1",
        "Ridge({}/0)",
        "Ridge({}.real)",
        "x{}",
        "Ridge(x{}=1)",
        "Ridge('{}')",
    ],
)
@pytest.mark.parametrize("filling", ["1" * 4000, "[" + "1," * 4000 + "]"], ids=["digits", "list"])
def test_an_error_quotes_only_the_start_of_a_huge_expression(form, filling):
    with pytest.raises(ValueError, match=r"\.\.\.") as error:
        bl.parse(form.format(filling))
    assert len(str(error.value)) < 700


def test_sweeps_give_every_combination_as_columns():
    env = bl.Linear(dim=bl.sweep(2, 3), noise_std=bl.sweep(0.5), horizon=20)
    agents = [bl.OFUL(bl.Ridge(bl.sweep(0.1, 10)), noise_std=bl.sweep(1)), {"u": bl.Uniform()}]
    results = bl.compare(env, agents, seeds=2)
    summary = results.summary()
    assert list(summary["dim"]) == [2, 2, 2, 3, 3, 3]
    assert list(summary["reg"]) == pytest.approx([0.1, 10, np.nan] * 2, nan_ok=True)
    assert summary.loc[0, ["noise_std", "agent_noise_std"]].tolist() == [0.5, 1]
    assert summary.loc[4, "agent"] == "OFUL(Ridge(reg=10), noise_std=1)"
    alone = bl.compare(summary.loc[4, "env"], summary.loc[4, "agent"], seeds=2).summary()
    assert alone.loc[0, "pseudo_regret_mean"] == summary.loc[4, "pseudo_regret_mean"]
    assert {"dim", "reg"} <= set(results.runs) & set(results.curves)


def test_components_and_plain_classes_can_be_swept():
    @dataclass
    class Scaled:
        reg: float = 1

        def start(self, problem, seed):
            return bl.Ridge(self.reg).start(problem, seed)

    agents = {
        "a": bl.Greedy(bl.sweep(bl.Ridge(), bl.Forward())),
        "b": bl.Greedy(Scaled(bl.sweep(2, 3))),
    }
    labels = bl.compare(bl.Linear(horizon=5), agents, seeds=1).runs["agent"]
    assert list(labels) == ["a (oracle=Ridge())", "a (oracle=Forward())", "b (reg=2)", "b (reg=3)"]


def test_a_bad_swept_value_is_refused_at_once():
    with pytest.raises(ValueError, match="reg above 0"):
        bl.OFUL(bl.Ridge(bl.sweep(1, 0)))


@pytest.mark.parametrize("path", [r"C:\Users\me\new.csv", r"data\table.csv", r"\\host\all\t.csv"])
def test_a_windows_path_keeps_its_backslashes(path):
    for quoted in (f"'{path}'", f"r'{path}'", repr(path)):
        listed = bl.parse(f"[{quoted}, '\\t']")
        assert listed == [path, "\t"]
    with pytest.raises(ValueError, match="backslash"):
        bl.parse(r"Table('C:\Users\', target=0)")
