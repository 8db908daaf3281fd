"""The `sh` and `python` blocks of the guides run as written, in order, from an empty folder."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GUIDES = ["README.md", "docs/maps.md", "docs/planning.md", "docs/channels.md", "docs/research.md"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_runs(guide, cli, tmp_path, monkeypatch):
    if "research" in guide:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", (ROOT / guide).read_text(encoding="utf-8")), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif all(line.startswith(("roomwave", "#", " ")) for line in code.splitlines() if line):
            for words in filter(
                None, (shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines())
            ):
                run = cli(*words[1:])
                assert run.status == 0, run.err
        else:
            subprocess.run(["bash", "-ec", code], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
