"""Whatever the README, the docs and the examples show must run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from farsighted.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?farsighted (.*)\n((?:(?!\$ |farsighted ).*\n)*)", re.MULTILINE)


def gist(text):
    """The lines of some output, less what depends on the machine: times, and the last digits."""
    text = re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.4g}", text)
    return {" ".join(line.split()) for line in text.splitlines() if not re.match(r"Method|\.\.\.$|$", line)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))  # so that tracebacks point at the page
            exec(compile(lines_above + code, str(page), "exec"), names)
            continue
        shutil.copytree(ROOT / "examples", "examples", dirs_exist_ok=True)  # commands are run from a clone
        for line, shown in COMMAND.findall(code):
            capsys.readouterr()
            with pytest.raises(SystemExit) as stop:
                main(shlex.split(line, comments=True))
            out, err = capsys.readouterr()
            assert stop.value.code == (2 if shown.startswith("Error") else 0), f"{line}: {err}"
            assert gist(shown) <= gist(out + err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_gallery_lists_every_example():
    gallery = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    assert [path.name for path in ROOT.glob("examples/*.py") if f"/{path.name})" not in gallery] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert rows
    if script.name == "gridworld.py":
        assert {"3.3 8.8 4.4 5.3 1.5", "22.0 24.4 22.0 19.4 17.5", "^> ^ ^< < <"} <= set(rows)
