"""A pytest plugin that runs the tests in hmmlearn's wheel against the drop-in."""

import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

import markovite.hmmlearn

_tests = Path(find_spec("hmmlearn").origin).with_name("tests")
markovite.hmmlearn.install()
_spec = spec_from_file_location("hmmlearn.tests", _tests / "__init__.py")
sys.modules[_spec.name] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[_spec.name])
