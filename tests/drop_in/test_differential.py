"""From the same parameters, the drop-in gives hmmlearn's numbers."""

import inspect
from importlib import import_module

import numpy as np
import pytest
from cases import CASES, FORMS, MIX, OURS, STATES, THEIRS, WIDTH, build, data, spread
from numpy.testing import assert_allclose, assert_array_equal

every_case = pytest.mark.parametrize("name", CASES)


def overriding(*hooks):
    """A subclass whose hooks only call the built-in ones, so that the fused paths are off."""

    def derive(base):
        def forward(hook):
            return lambda self, *args, **keywords: getattr(base, hook)(self, *args, **keywords)

        return type("Derived", (base,), {hook: forward(hook) for hook in hooks})

    return derive


ROUTES = {
    "fused": lambda cls: cls,
    "own M-step": overriding("_do_mstep"),
    "own E-step": overriding("_compute_log_likelihood", "_accumulate_sufficient_statistics"),
}
every_route = pytest.mark.parametrize("route", ROUTES)


def assert_same_fit(name, route, **options):
    ours = build(OURS, name, ROUTES[route], **options).fit(*data(name))
    theirs = build(THEIRS, name, **options).fit(*data(name))
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-10)
    for attribute, expected in vars(theirs).items():
        if attribute.endswith("_") and attribute != "monitor_":
            found = getattr(ours, attribute)
            assert np.shape(found) == np.shape(expected), attribute
            assert_allclose(found, expected, rtol=1e-8, atol=1e-11, err_msg=attribute)


@every_case
@pytest.mark.parametrize("route", ["fused", "own E-step"])
def test_queries(name, route):
    ours, theirs, given = build(OURS, name, ROUTES[route]), build(THEIRS, name), data(name)
    assert ours.score(*given) == pytest.approx(theirs.score(*given), rel=1e-11)
    assert ours.decode(*given)[0] == pytest.approx(theirs.decode(*given)[0], rel=1e-11)
    assert_array_equal(ours.predict(*given), theirs.predict(*given))
    assert_array_equal(ours.decode(*given, "map")[1], theirs.decode(*given, "map")[1])
    assert_allclose(ours.predict_proba(*given), theirs.predict_proba(*given), atol=1e-9)
    X = given[0][:20]
    assert_allclose(ours._compute_log_likelihood(X), theirs._compute_log_likelihood(X))
    causal = [theirs.predict_proba(X[: t + 1])[-1] for t in range(len(X))]
    assert_allclose(ours.filter(X), causal, atol=1e-9)


@every_case
@every_route
def test_fits(name, route):
    assert_same_fit(name, route)


@every_route
@pytest.mark.parametrize("params", ["s", "t", "m", "mc", "e", "l", "w"])
def test_only_the_named_parameters_change(route, params):
    family = {"e": "categorical", "l": "poisson", "w": "mixture-diag"}.get(params, "gaussian-full")
    assert_same_fit(family, route, params=params)


PRIORS = {
    "categorical": {"emissionprob_prior": np.linspace(1, 3, 5)},
    "poisson": {"lambdas_prior": 30.0, "lambdas_weight": 20},
}
for form in FORMS:
    means = {"means_prior": np.arange(STATES)[:, None], "means_weight": 3}
    scale = np.eye(WIDTH) if form in ("full", "tied") else 2
    PRIORS[f"gaussian-{form}"] = means | {"covars_prior": scale, "covars_weight": 5}
    PRIORS[f"mixture-{form}"] = {
        "weights_prior": np.full((STATES, MIX), 2.0),
        "means_prior": 1.0,
        "means_weight": 2.0,
        "covars_prior": scale,
        "covars_weight": 4.0,
    }


@every_route
@pytest.mark.parametrize("name", PRIORS)
def test_priors(name, route):
    chain = {"startprob_prior": np.array([1, 2, 3]), "transmat_prior": 1 + 5 * np.eye(STATES)}
    assert_same_fit(name, route, **PRIORS[name], **chain)


@every_route
@pytest.mark.parametrize("form", FORMS)
def test_a_mixtures_priors_may_differ_by_component_and_column(form, route):
    rng = np.random.default_rng(0)
    shape = np.shape(build(OURS, f"mixture-{form}").covars_)
    matrices = form in ("full", "tied")
    scale = spread(form, rng, STATES, MIX) if matrices else rng.uniform(1, 3, shape)
    priors = {
        "means_prior": rng.normal(size=(STATES, MIX, WIDTH)),
        "means_weight": rng.uniform(1, 3, (STATES, MIX)),
        "covars_prior": scale,
        "covars_weight": rng.uniform(1, 3, shape[:-2] if matrices else shape),
    }
    assert_same_fit(f"mixture-{form}", route, **priors)


@every_route
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("variational_categorical", "se"),
        ("variational_categorical", "t"),
        ("variational_gaussian-diag", "tm"),
        ("variational_gaussian-tied", "smc"),
        ("mixture-tied", "c"),
        ("mixture-spherical", "m"),
    ],
)
def test_the_other_fits_too_change_only_the_named_parameters(name, params, route):
    assert_same_fit(name, route, params=params)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("gaussian-diag", "obs**2"),
        ("gaussian-full", "obs"),
        ("variational_gaussian-tied", "obs*obs.T"),
        ("mixture-spherical", "c_n"),
        ("mixture-tied", "m_n"),
        ("poisson", "post"),
    ],
)
def test_the_m_step_takes_sums_that_a_hook_has_changed(name, key):
    def derive(base):
        def m_step(self, stats):
            stats[key] = stats[key] * 1.01
            base._do_mstep(self, stats)

        return type("Derived", (base,), {"_do_mstep": m_step})

    ours, theirs = (build(package, name, derive).fit(*data(name)) for package in (OURS, THEIRS))
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-9)
    assert ours.monitor_.history != build(OURS, name).fit(*data(name)).monitor_.history


def assert_same_samples(models, steps=301):
    """Twice from one generator, which must be left as hmmlearn leaves it."""
    found = []
    for model in models:
        source = np.random.RandomState(3)
        samples = [model.sample(steps, source), model.sample(3, source, currstate=1)]
        found.append([*samples[0], *samples[1], source.standard_normal(3)])
    for ours, theirs in zip(*found, strict=True):
        assert_allclose(ours, theirs, rtol=1e-9)
        assert ours.dtype == theirs.dtype


@every_case
@pytest.mark.parametrize("derive", [ROUTES["fused"], overriding("_generate_sample_from_state")])
def test_a_seed_gives_the_same_sample(name, derive):
    assert_same_samples([build(OURS, name, derive), build(THEIRS, name)])


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("gaussian-spherical", {"means_": np.arange(3.0)[:, None], "n_features": 1}),
        ("poisson", {"lambdas_": np.array([[0, 9.99], [10, 37.5], [1e3, 1e7]])}),
        ("multinomial", {"n_trials": 60, "emissionprob_": np.eye(3, 4) * 0.8 + [0, 0.1, 0.1, 0]}),
        ("multinomial", {"n_trials": 500}),
        ("categorical", {"emissionprob_": np.full((STATES, 64), 1 / 64)}),
    ],
)
def test_so_it_does_by_each_method_of_drawing(name, changes):
    models = [build(package, name) for package in (OURS, THEIRS)]
    for model in models:
        vars(model).update(changes)
    assert_same_samples(models, 2001)


def test_the_whole_forward_and_backward_tables():
    rng = np.random.default_rng(0)
    start, moves = np.array([0.5, 0, 0.2]), np.triu(rng.uniform(0.1, 2, (3, 3)))
    scores = rng.normal(0, 300, (50, 3))
    scores[7, 1] = -np.inf
    ours, theirs = (import_module(f"{package}._hmmc") for package in (OURS, THEIRS))
    for table in "forward_log", "backward_log":
        found, expected = (getattr(side, table)(start, moves, scores) for side in (ours, theirs))
        for pair in zip(found, expected, strict=True):
            assert_allclose(*pair, rtol=1e-11)
    scores[20] = -np.inf
    assert ours.forward_log(start, moves, scores)[0] == -np.inf


@pytest.mark.parametrize("name", ["categorical", "multinomial", "poisson", "gaussian-tied"])
def test_criteria_and_the_stationary_distribution(name):
    ours, theirs, given = build(OURS, name), build(THEIRS, name), data(name)
    theirs.score(*given)
    assert ours.aic(*given) == pytest.approx(theirs.aic(*given))
    assert ours.bic(*given) == pytest.approx(theirs.bic(*given))
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())


@pytest.mark.parametrize("module", ["base", "hmm", "stats", "utils", "vhmm"])
def test_the_public_interface_is_the_same(module):
    ours, theirs = (import_module(f"{package}.{module}") for package in (OURS, THEIRS))

    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    own = {
        name: value
        for name, value in vars(theirs).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == theirs.__name__
    }
    assert own
    for name, expected in own.items():
        found = getattr(ours, name)
        assert parameters(found) == parameters(expected), name
        for method, function in inspect.getmembers(expected, inspect.isfunction):
            if not method.startswith(("_", "set_")):
                assert parameters(getattr(found, method)) == parameters(function), (name, method)
