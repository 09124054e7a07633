"""report.html in a real browser."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from mcp_spar.report import html
from tests.support.command import ROOT
from tests.support.saved_runs import hostile_records, real_run, record, report, save

MESSAGE = "Your account has no MCP read access."
PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def page_of(folder, records):
    report(save(folder / "run", records), "--out", folder / "shown")
    return folder / "shown" / "report.html"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    host = record("http403", client="host", kind="host", settings={"model": "mock-model"})
    host.steps[1].answer.offered = {"hello_read": {"name": "mcp__fx__hello_read"}}
    host.steps[2].answer.told_user = "A tool failed."
    records = [
        host,
        record("channel-errors", client="host", kind="host"),
        record("success", client="host", kind="host"),
        record("http403", "warn"),
        record("http403", transport="stdio", skipped="it needs HTTP", steps=[], trace=[]),
        record("http503", "fail"),
        record("success"),
        record("success", transport="stdio"),
    ]
    return page_of(tmp_path_factory.mktemp("mixed"), records)


@pytest.fixture
def visit(browser):
    """Opens a report. Afterwards, it must have fetched nothing and raised no error."""
    contexts, trouble = [], []

    def open_page(path, fragment="", **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble


def link(page, name):
    return page.locator(f"#matrix a[href='#{name}']")


def rows(page):
    return page.locator("#matrix th[scope=row]:visible")


def test_findings_come_first_and_lead_to_their_cells(visit, mixed):
    page = visit(mixed)
    expect(page.locator("h2")).to_contain_text(["Findings", "Matrix", "Which channel"])
    page.locator("#findings summary", has_text="crashed").click()
    page.locator("#findings a", has_text="http503").click()
    expect(page.locator("dialog h3")).to_contain_text("fail http503")


def test_filters(visit, mixed):
    page = visit(mixed)
    page.keyboard.press("/")
    page.keyboard.type("HTTP40")
    expect(rows(page)).to_have_text(["http403"])
    page.get_by_role("button", name="Clear").click()
    expect(rows(page)).to_have_count(4)
    page.locator("input[value=fail]").check()
    expect(rows(page)).to_have_text(["http503"])
    expect(page.locator("[data-total=pass] b")).to_have_text("0")
    failed = page.locator("#matrix a[data-verdict=fail]:visible").count()
    expect(page.locator("[data-total=fail] b")).to_have_text(str(failed))
    page.select_option("[name=client]", "host@1.0")
    expect(page.locator("output")).to_have_text("0 of 4 scenarios")
    page.locator("input[value=fail]").uncheck()
    page.select_option("[name=group]", "core")
    page.select_option("[name=transport]", "http")
    expect(rows(page)).to_have_text(["success", "http403"])
    expect(page.locator("#matrix td:visible")).to_have_count(2)


def test_a_cell_opens_to_its_evidence(visit, mixed):
    page = visit(mixed)
    expect(page.locator(".cell")).to_have_count(0)  # Thousands of them would be slow to load.
    link(page, "host@1.0.http403.http").click()
    dialog = page.locator("dialog")
    step = dialog.locator(".step", has_text="Step 1")
    sent, seen = step.locator(".sides > div").all()
    expect(sent).to_contain_text("HTTP 403 Forbidden")
    expect(seen).to_contain_text("The model saw")
    expect(seen).to_contain_text("A tool failed.")
    for side in (sent, seen):
        expect(side.locator("mark")).to_contain_text(MESSAGE)
    assert sent.bounding_box()["y"] == seen.bounding_box()["y"]
    expect(step).to_contain_text("mcp__fx__hello_read")
    expect(step.locator(".checks")).to_contain_text("message-kept · advice")
    expect(dialog.locator(".wire")).to_contain_text("Rule 1 fires: http-reply")
    expect(dialog.locator(".command")).to_contain_text("mcp-spar run http403 --client-command")
    expect(dialog).to_contain_text("mock-model")


def test_the_keyboard_is_enough(visit, mixed):
    page = visit(mixed)
    link(page, "sdk@1.0.success.http").focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog header")).to_contain_text("http403 host 1.0")
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator("dialog header")).to_contain_text("http503 sdk 1.0")
    page.keyboard.press("Escape")
    expect(link(page, "sdk@1.0.http503.http")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_text("Why cells are n/a")).to_be_focused()


@pytest.mark.parametrize("scripts", [True, False])
def test_an_address_opens_a_cell_even_without_scripts(visit, mixed, scripts):
    page = visit(mixed, "#sdk@1.0.http403.stdio", java_script_enabled=scripts)
    expect(page.locator(".cell:visible")).to_contain_text("Does not apply: it needs HTTP")


CONTRASTS = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (v) => ((v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll(".v, .meta, a, pre, mark, th")].map((element) => {
    const ratio = light(channels(getComputedStyle(element).color)) / light(behind(element));
    return Math.max(ratio, 1 / ratio);
  });
  return { least: Math.min(...ratios), page: light(behind(document.body)) };
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_can_be_read_and_every_verdict_is_a_word(visit, mixed, scheme):
    page = visit(mixed, "#host@1.0.http403.http", color_scheme=scheme)
    found = page.evaluate(CONTRASTS)
    page.keyboard.press("Escape")
    assert found["least"] >= 4.5
    assert (found["page"] > 0.5) == (scheme == "light")
    page.click("#theme")
    assert (page.evaluate(CONTRASTS)["page"] > 0.5) == (scheme == "dark")
    for cell in page.locator("#matrix td a").all():
        assert cell.get_attribute("data-verdict") in cell.inner_text()


def test_on_a_phone_only_tables_scroll_sideways(visit, mixed):
    page = visit(mixed, viewport={"width": 340, "height": 700}, is_mobile=True, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    link(page, "host@1.0.http403.http").tap()
    assert page.locator("#opened").evaluate("box => box.scrollWidth - box.clientWidth") == 0
    sent, seen = page.locator("dialog .step[open] .sides > div").all()[:2]
    assert sent.bounding_box()["y"] < seen.bounding_box()["y"]
    page.get_by_role("button", name="Close").tap()
    expect(page.locator("dialog")).to_be_hidden()


def test_hostile_text_does_nothing_even_without_the_content_policy(visit, tmp_path):
    path = page_of(tmp_path, hostile_records())
    page = visit(path, bypass_csp=True, viewport={"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    for cell in page.locator("#matrix td a").all():
        cell.press("Enter")
        expect(page.locator("dialog")).to_contain_text("<script>window.hit=1</script>")
        assert page.locator("img, textarea, a[href^=javascript]").count() == 0
        page.keyboard.press("Escape")
    assert page.evaluate("window.hit") is None


def test_the_matrix_page_and_its_pictures_come_from_a_run(tmp_path):
    script = [sys.executable, ROOT / "scripts/matrix", "--pictures", "--docs", tmp_path]
    subprocess.run([*script, real_run()], check=True)
    text = (tmp_path / "reference/matrix.md").read_text(encoding="utf-8")
    assert "6 cells, with 3 info, 3 pass." in text
    assert "isError text,yes" in (tmp_path / "reference/matrix/channels.csv").read_text()
    for name in ("report.png", "cell.png"):
        assert (tmp_path / "images" / name).read_bytes().startswith(b"\x89PNG")


def test_back_closes_a_cell_and_returns_to_the_same_place(visit, mixed):
    page = visit(mixed, viewport={"width": 900, "height": 400})
    link(page, "sdk@1.0.http503.http").scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link(page, "sdk@1.0.http503.http").click()
    page.get_by_role("button", name="Previous").click()
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    assert (page.url, page.evaluate("scrollY")) == (mixed.as_uri(), place) and place > 0
    page.go_forward()
    expect(page.locator("dialog h3")).to_contain_text("http403")
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(mixed.as_uri())


def test_filters_survive_a_reload_and_narrow_findings_and_channels(visit, mixed):
    page = visit(mixed)
    page.fill("[name=text]", "503")
    page.locator("input[value=fail]").check()
    page.reload()
    expect(page.locator("[name=text]")).to_have_value("503")
    expect(rows(page)).to_have_text(["http503"])
    expect(page.locator("#findings .finding:visible")).to_contain_text(["crashed"])
    expect(page.locator("#findings .finding:visible")).to_have_count(1)
    expect(page.locator("#channels th[scope=row]:visible")).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    page.fill("[name=text]", "channel-errors")
    expect(page.locator("#channels th[scope=row]:visible")).to_have_count(3)
    expect(page.get_by_text("No finding matches")).to_be_visible()


def test_an_encoded_address_works_and_an_unknown_one_says_so(visit, mixed):
    page = visit(mixed, "#sdk%401.0.http503.http")
    expect(page.locator("dialog h3")).to_contain_text("http503")
    page.goto(f"{mixed.as_uri()}#sdk@9.http503.http")
    expect(page.get_by_role("alert")).to_contain_text("no cell “sdk@9.http503.http”")
    expect(page.locator("dialog")).to_be_hidden()


def test_a_channel_opens_on_its_own_evidence(visit, mixed):
    page = visit(mixed, viewport={"width": 1000, "height": 600})
    page.locator("#channels tr", has_text="JSON-RPC error data").locator("a").click()
    line = page.locator("dialog .channel.chosen")
    expect(line).to_contain_text("JSON-RPC error data: its marker reached the model")
    expect(line).to_be_in_viewport()
    marks = page.locator("dialog .step:has(.chosen) mark:not(.other)").all_inner_texts()
    assert {mark.split(":")[1] for mark in marks} == {"rpc-error-data"}


def test_selecting_text_does_not_close_the_cell(visit, mixed):
    page = visit(mixed, "#sdk@1.0.http503.http", viewport={"width": 1500, "height": 800})
    page.locator("dialog .prose p").first.hover()
    page.mouse.down()
    page.mouse.move(20, 300, steps=3)
    page.mouse.up()
    expect(page.locator("dialog")).to_be_visible()
    page.mouse.click(20, 300)
    expect(page.locator("dialog")).to_be_hidden()


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Many clients, with their evidence compressed as in a very large report."""
    records = [
        record(s, client=f"client-{n:02}") for n in range(25) for s in ("success", "http403")
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(html, "_MOST_PLAIN_EVIDENCE", 1000)
        return page_of(tmp_path_factory.mktemp("wide"), records)


def test_a_large_report_opens_its_compressed_cells(visit, wide):
    assert MESSAGE not in wide.read_text(encoding="utf-8")
    page = visit(wide, "#client-17@1.0.http403.http")
    expect(page.locator("dialog header")).to_contain_text("client-17")
    expect(page.locator("dialog pre mark").first).to_contain_text(MESSAGE)


def test_a_narrow_window_says_what_is_to_the_right_and_never_covers_the_focus(visit, wide):
    page = visit(wide, viewport={"width": 390, "height": 700})
    expect(page.locator("#matrix .sideways")).to_contain_text("more clients to the right")
    link(page, "client-24@1.0.success.http").focus()
    for _ in range(24):
        page.keyboard.press("ArrowLeft")
        assert page.evaluate("""() => {
          const { left, top } = document.activeElement.getBoundingClientRect();
          return document.elementFromPoint(left + 3, top + 6) === document.activeElement;
        }""")


def test_a_comparison_marks_changed_cells_and_opens_the_old_beside_the_new(visit, tmp_path):
    old = save(tmp_path / "old", [record("success"), record("http403")])
    new = save(tmp_path / "new", [record("success"), record("http403", "fail")])
    report(new, "--against", old, "--out", tmp_path / "shown")
    page = visit(tmp_path / "shown" / "report.html")
    page.get_by_label("changed", exact=True).check()
    expect(rows(page)).to_have_text(["http403"])
    page.locator("#matrix a[data-change='↓']").click()
    expect(page.locator("dialog h3")).to_contain_text(["pass", "fail"])
    before, now = (side.bounding_box() for side in page.locator("dialog .pair > section").all())
    assert before["y"] == now["y"] and before["x"] < now["x"]
