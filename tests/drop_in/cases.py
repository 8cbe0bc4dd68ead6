"""Each estimator with fixed parameters, built from hmmlearn or from the drop-in."""

from functools import cache, partial
from importlib import import_module

import numpy as np

OURS, THEIRS = "markovite.hmmlearn", "hmmlearn"
FORMS = ["diag", "spherical", "full", "tied"]
STATES, WIDTH, MIX = 3, 2, 3
LENGTHS = [150, 1, 249]


def spread(form, rng, *leading):
    if form == "spherical":
        return rng.uniform(1, 2, leading)
    if form == "diag":
        return rng.uniform(1, 2, (*leading, WIDTH))
    root = rng.normal(size=(*leading[: -1 if form == "tied" else None], WIDTH, WIDTH))
    return root @ root.swapaxes(-1, -2) + np.eye(WIDTH)


def chain(rng):
    transitions = 0.6 * np.eye(STATES) + 0.4 * rng.dirichlet(np.ones(STATES), STATES)
    return {"startprob_": rng.dirichlet(np.ones(STATES)), "transmat_": transitions}


def gaussian(form, rng):
    fixed = {"means_": rng.normal(0, 2, (STATES, WIDTH)), "covars_": spread(form, rng, STATES)}
    return "hmm.GaussianHMM", {"covariance_type": form}, fixed | {"n_features": WIDTH}


def mixture(form, rng):
    fixed = {
        "weights_": rng.dirichlet(np.full(MIX, 9), STATES),
        "means_": rng.normal(0, 2, (STATES, MIX, WIDTH)),
        "covars_": spread(form, rng, STATES, MIX),
    }
    return "hmm.GMMHMM", {"covariance_type": form, "n_mix": MIX}, fixed


def categorical(rng):
    return "hmm.CategoricalHMM", {}, {"emissionprob_": rng.dirichlet(np.ones(5), STATES)}


def multinomial(rng):
    return "hmm.MultinomialHMM", {"n_trials": 6}, categorical(rng)[2]


def poisson(rng):
    return "hmm.PoissonHMM", {}, {"lambdas_": rng.uniform(1, 15, (STATES, WIDTH))}


def chain_posterior(rng):
    return {
        "startprob_prior_": np.full(STATES, 0.5),
        "startprob_posterior_": rng.uniform(1, 2, STATES),
        "transmat_prior_": np.full((STATES, STATES), 0.3),
        "transmat_posterior_": 50 * chain(rng)["transmat_"],
    }


def variational_categorical(rng):
    probs = categorical(rng)[2]["emissionprob_"]
    fixed = {
        "emissionprob_": probs,
        "emissionprob_prior_": np.full(probs.shape, 0.2),
        "emissionprob_posterior_": 0.2 + 30 * probs,
    }
    return "vhmm.VariationalCategoricalHMM", {"n_features": 5}, fixed | chain_posterior(rng)


def variational_gaussian(form, rng):
    covars, dof = spread(form, rng, STATES), 20.0 if form == "tied" else np.full(STATES, 20.0)
    fixed = {
        "n_features": WIDTH,
        "covars_": covars,
        "means_prior_": np.ones((STATES, WIDTH)),
        "means_posterior_": rng.normal(0, 2, (STATES, WIDTH)),
        "beta_prior_": np.full(STATES, 0.5),
        "beta_posterior_": rng.uniform(2, 30, STATES),
        "dof_prior_": dof / 5,
        "dof_posterior_": dof,
        "scale_prior_": covars / 10,
        "scale_posterior_": 20 * covars,
    }
    return "vhmm.VariationalGaussianHMM", {"covariance_type": form}, fixed | chain_posterior(rng)


CASES = {
    case.__name__: case for case in [categorical, multinomial, poisson, variational_categorical]
}
for case in gaussian, mixture, variational_gaussian:
    CASES |= {f"{case.__name__}-{form}": partial(case, form) for form in FORMS}


def build(package, name, derive=lambda cls: cls, **options):
    rng = np.random.default_rng(1)
    path, settings, fixed = CASES[name](rng)
    module, cls = path.split(".")
    cls = derive(getattr(import_module(f"{package}.{module}"), cls))
    defaults = {"init_params": "", "n_iter": 4, "tol": -np.inf}
    model = cls(STATES, **(settings | defaults | options))
    for attribute, value in (chain(rng) | fixed).items():
        setattr(model, attribute, value)
    return model


@cache
def data(name):
    return build(OURS, name).sample(sum(LENGTHS), random_state=0)[0], LENGTHS
