"""Online EM, checkpoints, and what becomes of a fit that is stopped."""

import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import markovite as mk

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

ROUNDS = {"plain": True, "tolerance": -np.inf}
COMMAND = [sys.executable, "-m", "markovite", "fit", "data.npy", "--states", "2", "--plain"]
ENDLESS = "--tolerance -inf --iterations 1000000000 --checkpoint kept.json --checkpoint-every 0"


def chain(stay, emission):
    return mk.HMM([0.5, 0.5], [[stay, 1 - stay], [1 - stay, stay]], emission)


@pytest.mark.parametrize(
    ("truth", "guess"),
    [
        (mk.Gaussian([0, 3], [1, 2]), mk.Gaussian([-1, 1], [3, 3])),
        (mk.Poisson([2, 9]), mk.Poisson([1, 5])),
        (mk.Categorical([[0.9, 0.1], [0.2, 0.8]]), mk.Categorical([[0.7, 0.3], [0.4, 0.6]])),
        (mk.Gamma([2, 9], [1, 2]), mk.Gamma([1, 3], [2, 4])),
        (mk.LogNormal([0, 3], [0.5, 1]), mk.LogNormal([1, 2], [1, 1])),
        (mk.StudentT([0, 8], [1, 2], [4, 4]), mk.StudentT([1, 6], [2, 2], [8, 8])),
        (mk.NegativeBinomial([3, 30], [2, 5]), mk.NegativeBinomial([5, 20], [3, 3])),
        (
            mk.Mixture([[0.3, 0.7]] * 2, mk.Gaussian([0, 4, 10, 15], [1] * 4)),
            mk.Mixture([[0.5, 0.5]] * 2, mk.Gaussian([1, 3, 11, 14], [2] * 4)),
        ),
        (
            mk.Product([mk.Gaussian([0, 3], [1, 1]), mk.Poisson([2, 5])]),
            mk.Product([mk.Gaussian([1, 2], [2, 2]), mk.Poisson([3, 4])]),
        ),
    ],
    ids=lambda family: type(family).__name__,
)
def test_online_em_comes_as_near_as_the_data_allows(truth, guess):
    data = chain(0.95, truth).sample(40_000, seed=0).observations
    learner = mk.OnlineEM(chain(0.7, guess), continuous=True)
    for batch in np.split(data, 400):
        model = learner.partial_fit(batch)
    best = mk.fit(data, init=chain(0.7, guess)).report
    # Fading leaves under half of the steps, which costs about one unit for each parameter.
    assert best.log_likelihood - model.score(data) < 3 * best.parameters


def test_an_online_autoregression_keeps_its_lags_from_batch_to_batch():
    data = np.convolve(np.random.default_rng(0).normal(size=4000), 0.8 ** np.arange(40))[:4000]
    learner = mk.OnlineEM(mk.fit(data[:10], 1, "gaussian:lags=1"), continuous=True)
    for step in np.split(data, len(data)):
        learner.partial_fit(step)
    assert mk.fit(data, 1, "gaussian:lags=1").score(data) - learner.model.score(data) < 9


def test_an_online_poisson_regression_finds_its_slope():
    random, family = np.random.default_rng(0), "poisson:covariates=x"
    x = random.normal(size=20_000)
    data = np.column_stack([random.poisson(np.exp(1.5 - 0.4 * x)), x])
    learner = mk.OnlineEM(mk.fit(data[:8], 1, family))
    for batch in np.split(data, 200):
        learner.partial_fit(batch)
    assert mk.fit(data, 1, family).score(data) - learner.model.score(data) < 6


def test_a_state_that_is_not_seen_keeps_its_emission(levels):
    learner, random = mk.OnlineEM(levels), np.random.default_rng(0)
    for _ in range(20):
        emission = learner.partial_fit(random.normal(1, 1, 100)).emission
    assert emission.means[0] == pytest.approx(1, abs=0.1)
    assert (emission.means[1], emission.variances[1]) == (10, 1)


def far_start(family, away):
    """Rows with deviations of about 1, and one state that is `away` from them."""
    x, y = np.random.default_rng(0).normal(size=(2, 600))
    gaussian, both = mk.Gaussian([away], [1]), np.column_stack([x, y])
    regression = {"intercepts": [away], "slopes": [[away]], "variances": [1]}
    data, emission = {
        "gaussian": (x, gaussian),
        "full": (both, mk.Gaussian([[away, -away]], covariances=[np.eye(2)])),
        "mixture": (x, mk.Mixture([[1.0]], gaussian)),
        "product": (both, mk.Product([mk.Gaussian([0], [1]), gaussian])),
        "regression": (both, mk.GaussianRegression(**regression)),
        "log-normal": (np.exp(x), mk.LogNormal([away], [1])),
        "student": (x, mk.StudentT([away], [1], [30])),
        "counts": (np.round(1e5 * np.exp(x / 2)), mk.NegativeBinomial([1e5 / (1 + away)], [4])),
    }[family]
    return data, mk.HMM([1], [[1]], emission)


@pytest.mark.parametrize("rows", [5, 200])
@pytest.mark.parametrize("away", [30, 1e7, 1e12])
@pytest.mark.parametrize(
    "family",
    ["gaussian", "full", "mixture", "product", "regression", "log-normal", "student", "counts"],
)
def test_online_em_forgets_a_distant_start(family, away, rows):
    def learnt(away):
        data, model = far_start(family, away)
        learner = mk.OnlineEM(model)
        for batch in np.split(data, len(data) // rows if rows < 30 else 3):
            learner = pickle.loads(pickle.dumps(learner))
            learner.partial_fit(batch)
        return learner.model, data

    (far, data), (near, _) = learnt(away), learnt(0)
    if family in ("student", "counts"):
        # Their M-steps are not exact, so the start leaves a trace.
        assert far.score(data) > near.score(data) - 0.05 * len(data)
    else:
        assert far.parameters() == pytest.approx(near.parameters(), rel=1e-9, abs=1e-9)


def test_a_half_life_follows_a_drift(levels):
    learner = mk.OnlineEM(levels, half_life=300)
    for seed, shift in enumerate(np.linspace(0, 2, 100)):
        learner.partial_fit(levels.sample(200, seed=seed).observations + shift)
    assert learner.model.emission.means.ravel() == pytest.approx([2, 12], abs=0.2)


def test_a_learner_pickles_and_survives_a_bad_batch(levels):
    data = levels.sample(900, seed=0).observations
    learner = mk.OnlineEM(levels, continuous=True)
    learner.partial_fit(data[:300])
    learner.partial_fit(data[300:350])
    copy = pickle.loads(pickle.dumps(learner))
    with pytest.raises(ValueError, match="position 1"):
        copy.partial_fit([0, np.inf])
    assert copy.partial_fit(data[350:]) == learner.partial_fit(data[350:]) != levels
    assert (copy.steps, copy.log_likelihood) == (900, learner.log_likelihood)


def test_a_fit_resumes_from_its_checkpoint(levels, tmp_path):
    data = levels.sample(500, seed=0).observations * 0.7
    options = {"init": levels, "checkpoint": tmp_path / "kept.json", "resume": True, **ROUNDS}
    assert mk.fit(data, iterations=3, **options) == mk.load(tmp_path / "kept.json")
    assert mk.fit(data, iterations=4, **options) == mk.fit(
        data, init=levels, iterations=7, **ROUNDS
    )
    with pytest.raises(ValueError, match="checkpoint: it holds one number of states"):
        mk.fit(data, "2..3", checkpoint=tmp_path / "kept.json")
    with pytest.raises(FileNotFoundError):
        mk.fit(data, 2, checkpoint=tmp_path / "absent" / "kept.json")


@pytest.fixture
def desk(levels, tmp_path):
    np.save(tmp_path / "data.npy", levels.sample(2000, seed=0).observations)
    levels.save(tmp_path / "old.json")
    return tmp_path


def endless_fit(desk):
    """A command that has written its first checkpoint, and writes one after every round."""
    (desk / "kept.json").unlink(missing_ok=True)
    line = [*COMMAND, *ENDLESS.split(), "-o", "old.json"]
    process = subprocess.Popen(line, cwd=desk, stdout=-1, stderr=-1, text=True)
    while not (desk / "kept.json").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


@posix
def test_ctrl_c_leaves_the_best_model_and_the_command_resumes(desk, levels):
    process = endless_fit(desk)
    process.send_signal(signal.SIGINT)
    assert "the best model so far is in old.json" in process.communicate()[1]
    assert process.returncode == 130
    kept = mk.load(desk / "kept.json")
    assert mk.load(desk / "old.json") == kept != levels
    more = ["--iterations", "0", "--checkpoint", "kept.json", "--resume"]
    done = subprocess.run([*COMMAND, *more], cwd=desk, capture_output=True, text=True)
    assert "Resuming from kept.json" in done.stderr
    assert mk.HMM.from_json(done.stdout) == kept


@posix
def test_a_kill_at_any_moment_leaves_whole_files(desk, levels):
    for delay in np.linspace(0, 0.02, 6):
        process = endless_fit(desk)
        until = time.monotonic() + delay
        # What a reader sees at some moment is what a kill at that moment would leave.
        while time.monotonic() < until:
            mk.load(desk / "kept.json")
        process.kill()
        process.communicate()
        assert len(mk.load(desk / "kept.json").states) == 2
        assert mk.load(desk / "old.json") == levels


@posix
def test_a_full_disk_damages_no_model(desk, levels):
    # A limit on the size of files makes a write fail halfway, as a full disk does.
    program = f"""
import resource, sys, numpy as np, markovite as mk
from markovite.__main__ import main
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(len(mk.fit(np.load("data.npy"), 2, checkpoint="old.json", checkpoint_every=0).states))
sys.argv = {COMMAND[2:]} + "-o old.json --checkpoint old.json --checkpoint-every 0".split()
sys.exit(main())
"""
    line = [sys.executable, "-B", "-c", program]
    done = subprocess.run(line, cwd=desk, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "2\n")
    assert done.stderr.count("no checkpoint was written: old.json") == 2
    assert "error: old.json" in done.stderr
    assert mk.load(desk / "old.json") == levels
    assert sorted(path.name for path in desk.iterdir()) == ["data.npy", "old.json"]
