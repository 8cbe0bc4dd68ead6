"""The manual's commands and programs run, and print what it shows.

A page's blocks run in order, in one folder that has `examples/`, and `data/` if the reference data
is at hand. In shown output, `...` stands for anything, and a number may differ in its later digits,
as it does between processors.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import markovite as mk

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
# These build, install or time the product, or are this very test.
NOT_RUN = re.compile(r"^(pip|cargo (?!run)|scripts/|python benchmarks/).*", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def shell(script):
    script = NOT_RUN.sub("", script).replace("cargo run --release -q --", "markovite")
    command = f'markovite() {{ {shlex.quote(sys.executable)} -m markovite "$@"; }}'
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", f"{command}\n{script}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONPATH": str(Path(mk.__file__).parents[1])},
    )
    return done.stdout, done.returncode


def agrees(shown, printed):
    pattern, numbers = "", []
    for at, part in enumerate(NUMBER.split(" ".join(shown.split()))):
        if at % 2:
            numbers.append(part)
        pattern += NUMBER.pattern if at % 2 else ".*?".join(map(re.escape, part.split("...")))
    found = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(found) and all(map(is_near, numbers, found.groups()))


def is_near(shown, printed):
    """Within 0.2% and 0.005, or else within the rounding of what is shown."""
    rounding = 1.01 * 10.0 ** -len(shown.partition(".")[2]) if "." in shown else 0
    slack = max(min(0.002 * abs(float(shown)), 0.005), 0 if "e" in shown else rounding, 1e-9)
    return abs(float(shown) - float(printed)) <= slack


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return agrees(want, got)


def run(language, code, names):
    if language == "python":
        exec(code, names)
    elif language == "pycon":
        test = doctest.DocTestParser().get_doctest(code, names, "block", None, 0)
        assert not doctest.DocTestRunner(Checker()).run(test, clear_globs=False).failed
        names.update(test.globs)
    elif language == "sh":
        printed, status = shell(code)
        assert status == 0, f"{code}\n{printed}"
    elif language == "console":
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
            printed, status = shell(command)
            assert (status != 0) == ("error:" in shown), f"{command}\n{printed}"
            assert agrees(shown, printed), f"{command}\n{printed}"
    elif language == "json":
        if '"format"' in code:
            mk.HMM.from_json(code)
    else:
        assert language == "text", f"nothing checks a block of {language!r}:\n{code}"


@each_page
def test_examples(page, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    blocks = BLOCK.findall(text)
    if page.parent.name == "examples":
        blocks += [("sh", command) for command in re.findall(r"`(markovite .*?)`", text)]
    for language, code in blocks:
        if re.search(r"\bdata/", code) and not Path("data").exists():
            Path("data").symlink_to(request.getfixturevalue("reference_data").resolve())
        run(language, code, names)


def test_shown_output_is_compared():
    assert agrees("a 1.000001,...\nS1", "a  1.0000012,7,x\nS1\n")
    assert not agrees("a 1.001", "a 1.004")
    assert not agrees("-1887.446", "-1887.456")
    assert not agrees("a 1", "a 1 b")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for script in re.findall(r"\b(?:benchmarks|scripts)/[\w/]+(?:\.py)?", text):
        assert (ROOT / script).exists(), script


def test_the_readme_leads_to_every_page():
    text = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in text] == []
