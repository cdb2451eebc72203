import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import farsighted as fs
from farsighted.cli import main

PUMPS = Path(__file__).parents[2] / "examples" / "pumps.csv"
QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


@pytest.fixture(scope="module")
def pages(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, result in results.items():
        fs.write_report(result, folder / f"{name}.html", subject="<i>$x_1", seconds=0.3)
    return {name: folder / f"{name}.html" for name in results}


def test_pages_open_cleanly_in_a_browser(pages):
    chromium = shutil.which("chromium") or pytest.skip("There is no chromium on PATH.")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=QUIET.split()).new_page()
        complaints, requests, shown = [], [], {}
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            tab.on(event, lambda what: complaints.append(what))
        tab.on("request", lambda request: requests.append(request.url))
        for name, path in pages.items():
            tab.goto(path.as_uri())
            for width in (360, 1280):
                tab.set_viewport_size({"width": width, "height": 700})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width, name
            drawn = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert all(drawn) and (drawn or name == "estimate"), name
            assert tab.evaluate("document.querySelectorAll('script, i, b').length") == 0, name
            shown[name] = tab.inner_text("body")
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [p.as_uri() for p in pages.values()]
    for label in ("<script>alert(1)</script>", "$x_1", "a&amp;b", "<img src=x>", "<i>$x_1"):
        assert label in shown["odd"]
    assert "<b>bold</b>" in shown["comparison"]


def test_the_answer_comes_first_and_the_rule_next(pages, results):
    text = text_of(pages["solution"].read_text("utf-8"))
    parts = [
        f"per step is {results['solution'].value:.6g}.",
        "The rule",
        "In pictures",
        "How far to trust it",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_each_page_has_its_own_answer(pages, results):
    texts = {name: text_of(path.read_text("utf-8")) for name, path in pages.items()}
    for name in ("improvement", "explanation", "sweep", "comparison"):
        assert results[name].headline in texts[name]
    assert all(" ".join(line.split()) in texts["explanation"] for line in results["explanation"].lines)
    assert f"falls short of the best by {results['run'].gap():.4g}" in texts["run"]
    assert "with no proof" in texts["continuous"] and "with no proof" in texts["estimate"]


def test_results_show_in_a_notebook(results):
    assert all(hasattr(result, "_repr_html_") for result in results.values())
    for name in ("odd", "run", "improvement"):
        shown = results[name]._repr_html_()
        assert 'class="answer"' in shown and "<html" not in shown and "<script" not in shown, name


def test_a_run_from_a_file(results, tmp_path):
    fs.save(results["run"], tmp_path / "run.fsz")
    fs.write_report(fs.load(tmp_path / "run.fsz"), tmp_path / "run.html")
    assert "from the best is unknown" in (tmp_path / "run.html").read_text("utf-8")


def test_a_million_states_make_a_small_page(tmp_path):
    count, rng = 10**6, np.random.default_rng(0)
    model = fs.MDP.from_rows(
        first=np.arange(count + 1) * 2, offsets=np.arange(2 * count + 1), probability=np.ones(2 * count),
        successor=np.zeros(2 * count, int), reward=rng.random(2 * count), start=1,
    )  # fmt: skip
    fs.write_report(fs.solve(model, discount=0.5), tmp_path / "large.html", seconds=0.1)
    page = (tmp_path / "large.html").read_text("utf-8")
    assert page.count("<img") == 2 and len(page) < 400_000


def test_a_failure_leaves_the_old_page(odd, tmp_path):
    (page := tmp_path / "page.html").write_text("old")
    with pytest.raises(fs.Error, match="no page of a str"):
        fs.write_report("result", page)
    with pytest.raises(fs.Error, match=r"end in \.html"):
        fs.write_report(odd, tmp_path / "page.pdf")
    assert list(tmp_path.iterdir()) == [page] and page.read_text() == "old"


def command(line):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(line))
    return stop.value.code


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("solve {pumps} --average --json", "pumps.csv: The best policy"),
        ("evaluate {pumps} --average --policy uniform", "Under this policy"),
        ("learn {pumps} --discount 0.9 --agent q-learning --steps 200 --seed 0", "After 200 steps"),
        ("fit {log} --state condition --action decision --unit pump --average", "recommended policy saves"),
        ("fit {log} --state condition --action decision --unit pump --audit", "rows can be used"),
        ("explain {pumps} --average", "A simple rule"),
        ("sweep {pumps} --over discount=0.5,0.9", "What if discount changed?"),
    ],
)
def test_commands_write_reports(line, expected, log, tmp_path, capsys):
    line = line.format(pumps=shlex.quote(str(PUMPS)), log=shlex.quote(str(log)))
    assert command(f"{line} --report '{tmp_path}/page.html'") == 0
    assert expected in text_of((tmp_path / "page.html").read_text("utf-8"))
    assert capsys.readouterr().out


@pytest.mark.parametrize("verb", ["solve", "learn", "fit"])
@pytest.mark.parametrize(
    ("name", "message"),
    [("no/page.html", "Cannot write"), ("page.csv", ".html"), ("folder.html", "a folder")],
)
def test_a_bad_name_is_refused_before_the_input_is_read(verb, name, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("folder.html").mkdir()
    assert command(f"{verb} absent.csv --report {name}") == 2
    assert message in capsys.readouterr().err
