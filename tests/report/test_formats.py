import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from mcp_spar.report import markdown
from tests.support.saved_runs import (
    HOSTILE,
    flat,
    hostile_records,
    real_run,
    record,
    report,
    results,
    save,
)

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def rendered(text):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return save(tmp_path_factory.mktemp("hostile"), hostile_records())


@pytest.fixture(params=["alone", "compared"])
def hostile_words(request, hostile, tmp_path):
    if request.param == "alone":
        return [hostile]
    earlier = hostile_records()[0]
    earlier.steps[2].answer.outcome, earlier.steps[2].answer.seen = "crash", f"Then: {HOSTILE}"
    return [hostile, "--against", save(tmp_path, [earlier])]


def test_a_run_writes_the_same_files_that_report_prints():
    for form, name in (("html", "report.html"), ("json", "results.json")):
        printed = report(real_run(), "--format", form).stdout
        assert printed.replace("\r\n", "\n") == (real_run() / name).read_text(encoding="utf-8")


def test_hostile_text_stays_text_in_the_terminal(hostile_words):
    shown = report(*hostile_words).stdout
    assert not CONTROLS.search(shown)
    assert "[bold red]x[/]" in flat(shown)
    assert r"\u001b[2J" in shown


def test_no_text_can_start_a_command_to_a_ci_runner(tmp_path):
    # GitHub Actions obeys a line that starts with `::`, however far it is indented.
    lost = record("http403", "warn", scenario="::error::name")
    lost.steps[2].answer.seen = " ".join(["::error::forged"] * 40)
    shown = report(save(tmp_path, [lost])).stdout
    assert "forged" in shown
    assert not [line for line in shown.splitlines() if line.lstrip().startswith("::")]


def test_hostile_text_stays_text_in_markdown(hostile_words):
    source = report(*hostile_words, "--format", "markdown").stdout
    page = rendered(source)
    ours = {
        "h1",
        "h2",
        "h3",
        "p",
        "ul",
        "li",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert set(page.tags) <= ours
    assert not page.attributes
    assert "<script>window.hit=1</script>" in page.text
    assert "| **c** `d`" in page.text
    assert not CONTROLS.search(source)
    assert "@someone" not in page.text
    assert "https://" not in source


@pytest.mark.parametrize(
    "text",
    ["# a", "- a", "+ a", "1. a", "1) a", "---", "===", "> a", "~~a~~", "_a_", "a\\", "&lt;"],
)
def test_markdown_escapes_what_is_markup_only_in_some_places(text):
    page = rendered(f"- {markdown.escape(text)}")
    assert (page.tags, page.text.strip()) == (["ul", "li"], text)


def test_hostile_text_stays_text_in_junit(hostile_words):
    root = ElementTree.fromstring(report(*hostile_words, "--format", "junit").stdout)
    ours = {"testsuites", "testsuite", "testcase", "system-out", "skipped", "error"}
    assert {element.tag for element in root.iter()} == ours
    assert "<script>window.hit=1</script>" in root.find(".//system-out").text


def test_hostile_text_stays_text_in_html(hostile_words):
    page = Page(report(*hostile_words, "--format", "html").stdout)
    assert page.tags.count("script") == 1
    assert not {"img", "textarea"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name.startswith("on") or name == "src"]
    links = [value for name, value in page.attributes if name == "href"]
    assert all(link.startswith(("#", "https://", "data:,")) for link in links)
    assert "<script>window.hit=1</script>" in page.text


def test_json_keeps_hostile_text_to_the_letter(hostile):
    seen = [step["seen"] for cell in results(hostile)["cells"] for step in cell["steps"]]
    assert seen == [HOSTILE, HOSTILE]


@pytest.mark.parametrize(("options", "status", "failures"), [((), 0, "1"), (("warn",), 1, "2")])
def test_junit_counts(tmp_path, options, status, failures):
    verdicts = ("pass", "warn", "fail", "inconclusive")
    records = [record("http403", verdict, scenario=verdict) for verdict in verdicts]
    folder = save(tmp_path, [*records, record("success", skipped="not here")])
    words = [word for level in options for word in ("--fail-on", level)]
    root = ElementTree.fromstring(report(folder, "--format", "junit", *words, status=status).stdout)
    totals = [root.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == ["5", failures, "1", "1"]
    assert "crashed" in root.find(".//testcase[@name='fail [http]']/failure").get("message")


def test_the_page_does_not_grow_with_a_payload(tmp_path):
    def page_with(size):
        big = record("success")
        text = "start " + "<" * size + " end"
        big.trace[-1]["payload"]["result"]["content"][0]["text"] = text
        big.steps[-1].answer.seen = json.dumps({"text": text})
        big.trace += [big.trace[-1]] * 3 + [big.trace[1]] * (size // 1000)
        return report(save(tmp_path, [big]), "--format", "html").stdout

    small, large = page_with(300_000), page_with(3_000_000)
    assert abs(len(large) - len(small)) < 200
    assert "more characters are in the record" in large
    assert "more entries are in the record" in large
    assert "&lt; end" in large


def test_the_page_grows_in_step_with_the_cells(tmp_path):
    def size(count):
        records = [record("http403", "warn", scenario=f"s{n:03}") for n in range(count)]
        return len(report(save(tmp_path, records), "--format", "html").stdout)

    first, second, third = size(20), size(40), size(60)
    assert third - second == pytest.approx(second - first, rel=0.01)
    assert (third - second) / 20 < 20_000


@pytest.mark.parametrize("form", ["terminal", "html", "markdown", "junit", "json"])
def test_a_run_with_no_cells_has_a_report(tmp_path, form):
    shown = report(save(tmp_path, []), "--format", form).stdout
    assert {"junit": 'tests="0"', "json": '"cells": []'}.get(form, "0 cells") in shown


def test_the_page_shows_the_neighbours_traffic(tmp_path):
    beside = record("success", neighbour_trace=record("http403").trace)
    page = Page(report(save(tmp_path, [beside]), "--format", "html").stdout).text
    own, _, neighbours = page.partition("Timeline of the neighbour")
    assert ("HTTP 403" in own, "HTTP 403" in neighbours) == (False, True)
