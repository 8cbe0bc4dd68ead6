"""The manual's programs run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page",
    [
        "../README.md",
        "answers.md",
        "chains.md",
        "emissions.md",
        "labels.md",
        "large-files.md",
        "python.md",
        "queries.md",
        "scaling.md",
        "streams.md",
        "hmmlearn.md",
    ],
)
def test_examples(page, tmp_path, monkeypatch):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks), {})


def test_the_examples_commands(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "examples" / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"`markovite (.*?)`", text)
    assert commands
    for command in commands:
        words = [sys.executable, "-m", "markovite", *shlex.split(command)]
        assert subprocess.run(words, check=True, capture_output=True).stdout, command


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
