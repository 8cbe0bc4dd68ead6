"""The report in a real browser. It is skipped where Chromium is not on the path."""

import os
import shutil
import subprocess
import sys

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
MARKUP = "</svg><img src=x onerror=alert(1)>"


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the path")
def test_the_browser_finds_every_plot_and_no_markup_from_the_data(tmp_path, levels):
    values = levels.sample(200, seed=0).observations[:, 0]
    (tmp_path / "d.csv").write_text("\n".join([MARKUP, *map(str, values)]))
    levels.replace(states=[MARKUP, "high"], columns=[MARKUP]).save(tmp_path / "m.json")
    report = [sys.executable, "-m", "markovite", "report", "m.json", "d.csv", "-o", "r.html"]
    subprocess.run(report, cwd=tmp_path, check=True)

    flags = [
        *QUIET.split(),
        "--disable-component-update",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *flags, "--dump-dom", (tmp_path / "r.html").as_uri()]
    page = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert page.count("<svg") == page.count("</svg>") == 8
    assert "<img" not in page
    assert "&lt;img src=x" in page
