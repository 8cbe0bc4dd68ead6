"""Estimators as objects: edited, cloned, pickled, converted and subclassed."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from cases import CASES, OURS, THEIRS, build, data
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import markovite as mk
from markovite.hmmlearn import base, hmm

every_case = pytest.mark.parametrize("name", CASES)
NATIVE = [name for name in CASES if not name.startswith("variational")]


@every_case
def test_pickle_and_clone(name):
    model, given = build(OURS, name), data(name)
    score = model.fit(*given).score(*given)
    assert pickle.loads(pickle.dumps(model)).score(*given) == score
    blank = clone(model).set_params(random_state=0, init_params=model.params)
    with pytest.raises(NotFittedError):
        blank.score(*given)
    assert blank.fit(*given).score(*given) == clone(blank).fit(*given).score(*given)


@pytest.mark.parametrize("name", [name for name in CASES if "variational_gaussian" not in name])
def test_edits_in_place_are_seen(name):
    ours, theirs, given = build(OURS, name), build(THEIRS, name), data(name)
    scores = [ours.score(*given)]
    editable = ["startprob_", "transmat_", "emissionprob_", "lambdas_", "means_", "_covars_"]
    for attribute in filter(vars(theirs).__contains__, editable):
        for model in ours, theirs:
            array = getattr(model, attribute)
            array[:] = array * 2 if attribute == "_covars_" else array[::-1].copy()
        scores.append(ours.score(*given))
        assert scores[-1] == pytest.approx(theirs.score(*given), rel=1e-11)
    assert len(set(scores)) == len(scores) > 3
    ours.transmat_[0, 0] += 0.1
    with pytest.raises(ValueError, match=r"transmat_\[0\]"):
        ours.score(*given)


def test_model_selection_and_joblib(levels):
    X = levels.sample(300, seed=0).observations
    search = GridSearchCV(hmm.GaussianHMM(random_state=0), {"n_components": [1, 2]}, cv=2)
    with joblib.parallel_backend("threading", n_jobs=2):
        assert search.fit(X).best_params_ == {"n_components": 2}
    assert repr(search.best_estimator_) == "GaussianHMM(n_components=2, random_state=0)"


def test_changed_settings_reach_the_monitor():
    model = build(OURS, "poisson").set_params(n_iter=7)
    assert model.fit(*data("poisson")).monitor_.iter == 7
    model.tol = 1e9
    assert model.fit(*data("poisson")).monitor_.iter == 2


def test_another_monitor_decides_when_to_stop(capsys):
    class ThreeRounds(base.ConvergenceMonitor):
        converged = property(lambda self: self.iter == 3)

    model, given = build(OURS, "poisson", n_iter=50), data("poisson")
    model.monitor_ = ThreeRounds(0, 50, verbose=True)
    expected = build(OURS, "poisson", n_iter=3).fit(*given)
    assert_allclose(model.fit(*given).lambdas_, expected.lambdas_, rtol=1e-12)
    assert len(capsys.readouterr().err.splitlines()) == 3


def test_frames_and_lists_are_arrays():
    model, (X, _) = build(OURS, "gaussian-diag"), data("gaussian-diag")
    assert model.score(pd.DataFrame(X)) == model.score(X.tolist()) == model.score(X)


@pytest.mark.parametrize("name", NATIVE)
def test_to_and_from_a_native_model(name, tmp_path):
    model, given = build(OURS, name), data(name)
    model.to_model().save(tmp_path / "model.json")
    native = mk.load(tmp_path / "model.json")
    form = {"covariance_type": "tied"} if name == "mixture-tied" else {}
    again = type(model).from_model(native, n_iter=4, tol=-np.inf, **form)
    assert native.score(*given) == again.score(*given) == model.score(*given)
    assert again.fit(*given).to_model() == model.fit(*given).to_model()


def test_symbols_given_to_the_multinomial_get_a_warning(caplog):
    hmm.MultinomialHMM(2, random_state=0).fit([[0], [1], [2], [1]])
    assert "CategoricalHMM" in caplog.text


def test_conversions_refuse_another_family(levels):
    with pytest.raises(TypeError, match="install"):
        hmm.PoissonHMM.from_model(build(THEIRS, "poisson"))
    with pytest.raises(TypeError, match="PoissonHMM"):
        hmm.PoissonHMM.from_model(levels)
    with pytest.raises(TypeError, match="GMMHMM"):
        hmm.GMMHMM.from_model(levels)
    with pytest.raises(TypeError, match="prior_state"):
        hmm.GaussianHMM.from_model(levels.replace(prior_state=True))


HOOKS = [
    "_init",
    "_check",
    "_compute_log_likelihood",
    "_compute_likelihood",
    "_initialize_sufficient_statistics",
    "_accumulate_sufficient_statistics",
    "_do_mstep",
    "_generate_sample_from_state",
]


@pytest.mark.parametrize("where", ["subclass", "instance", "class"])
@pytest.mark.parametrize("hook", HOOKS)
def test_an_overridden_hook_is_never_skipped(hook, where, monkeypatch):
    given, original, calls = data("gaussian-diag"), getattr(hmm.GaussianHMM, hook), []
    expected = build(OURS, "gaussian-diag").fit(*given)

    def spy(self, *args, **keywords):
        calls.append(hook)
        return original(self, *args, **keywords)

    members = {hook: spy} if where == "subclass" else {}
    model = build(OURS, "gaussian-diag", lambda cls: type("Derived", (cls,), members))
    model.score(*given)
    if where == "instance":
        setattr(model, hook, spy.__get__(model))
    elif where == "class":
        monkeypatch.setattr(hmm.GaussianHMM, hook, spy)
    uses = [lambda: model.sample(3)] if "sample" in hook else [lambda: model.fit(*given)]
    if "likelihood" in hook or hook == "_check":
        uses += [lambda: model.score(*given), lambda: model.predict(*given)]
    for use in uses:
        calls.clear()
        use()
        assert calls
    if "sample" not in hook:
        assert_allclose(model.covars_, expected.covars_, rtol=1e-9)


def exponential_hmm(base_class):
    class ExponentialHMM(base_class):
        def _compute_log_likelihood(self, X):
            return np.log(self.rates_) - X * self.rates_

        def _initialize_sufficient_statistics(self):
            return super()._initialize_sufficient_statistics() | {"n": 0, "sum": 0, "seen": []}

        def _accumulate_sufficient_statistics(self, stats, X, lattice, post, forward, backward):
            super()._accumulate_sufficient_statistics(stats, X, lattice, post, forward, backward)
            stats["n"] += post.sum(0)
            stats["sum"] += X[:, 0] @ post
            stats["seen"].append([lattice[-1], forward[1], (2 * backward).sum(0)])

        def _do_mstep(self, stats):
            super()._do_mstep(stats)
            self.rates_, self.seen_ = stats["n"] / stats["sum"], stats["seen"]

    return ExponentialHMM


@pytest.mark.parametrize("implementation", ["log", "scaling"])
def test_a_subclass_with_its_own_emissions(implementation):
    from hmmlearn.base import BaseHMM

    X = np.random.default_rng(0).exponential(np.repeat([1, 9, 1], 40))[:, None]
    ours, theirs = (
        exponential_hmm(parent)(2, params="st", init_params="", implementation=implementation)
        for parent in (base.BaseHMM, BaseHMM)
    )
    theirs._get_n_fit_scalars_per_param = lambda: None
    for model in ours, theirs:
        model.startprob_, model.transmat_ = [0.5, 0.5], [[0.8, 0.2], [0.1, 0.9]]
        model.rates_ = np.array([2.0, 0.5])
        model.fit(X, [50, 70])
    for attribute in "rates_", "transmat_", "seen_":
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-8)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_install_opens_hmmlearns_pickles(tmp_path):
    fitted = {name: (build(THEIRS, name).fit(*data(name)), data(name)) for name in CASES}
    saved = [(model, given, model.score(*given)) for model, given in fitted.values()]
    (tmp_path / "models.pickle").write_bytes(pickle.dumps(saved))
    program = """if True:
        import pickle, sys, markovite.hmmlearn
        markovite.hmmlearn.install()
        from hmmlearn.hmm import GaussianHMM
        assert GaussianHMM.__module__ == "markovite.hmmlearn.hmm"
        for model, given, score in pickle.load(open(sys.argv[1], "rb")):
            assert type(model).__module__.startswith("markovite.")
            assert abs(model.score(*given) / score - 1) < 1e-10
            assert model.fit(*given).score(*given) > score - 1
    """
    subprocess.run([sys.executable, "-c", program, tmp_path / "models.pickle"], check=True)
