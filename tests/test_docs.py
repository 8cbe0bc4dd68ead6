"""The manual's programs run."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "page",
    [
        "answers.md",
        "chains.md",
        "emissions.md",
        "labels.md",
        "python.md",
        "queries.md",
        "streams.md",
        "hmmlearn.md",
    ],
)
def test_examples(page, tmp_path, monkeypatch):
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks), {})
