"""The tests in hmmlearn's wheel, run against the drop-in."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

# Those that may fail; docs/hmmlearn.md gives the reasons.
EXCUSED = (
    "TestKLDivergence::test_normal",
    "TestKLDivergence::test_multivariate_normal",
    "TestKLDivergence::test_gamma",
    "::test_underflow_from_scaling[scaling]",
    "::test_fit_with_priors[",
    "::test_fit_mcgrory_titterington1d[",
    "::test_gmmhmm_multi_sequence_fit_invariant_to_sequence_ordering[",
    "test_variational_gaussian.py::TestSpherical::test_initialization[",
)


def test_hmmlearns_own_suite(tmp_path):
    tests = Path(find_spec("hmmlearn").origin).with_name("tests")
    (tmp_path / "pytest.ini").touch()
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": paths, "HMMLEARN_SEED": "0", "OMP_NUM_THREADS": "1"}
    options = "-q -rf --tb=no -c pytest.ini -p redirect -p no:cacheprovider --import-mode=importlib"
    command = [sys.executable, "-m", "pytest", *options.split(), tests]
    output = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True
    ).stdout
    failed = re.findall(r"^FAILED (\S+)", output, re.MULTILINE)
    assert [name for name in failed if not any(part in name for part in EXCUSED)] == []
    assert int(re.search(r"(\d+) passed", output)[1]) >= 273, output
