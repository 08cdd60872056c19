"""The page's main paths in a real browser, by keyboard."""

import errno
import os

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.conftest import TICKETS, TRUTH, kept

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=60_000)

KEYS = {"billing": "1", "delivery": "2", "refund": "3"}
FIRST = dict(enumerate(TRUTH[:30]))


@pytest.fixture
def visit(browser):
    """Any script error, and any request to elsewhere, fails the test."""
    context, faults = browser.new_context(), []

    def open_page(client, part="label"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        own = client.origin, f"blob:{client.origin}"
        page.on("request", lambda each: each.url.startswith(own) or faults.append(each.url))
        page.goto(f"{client.address}#{part}")
        return page

    yield open_page
    context.close()
    assert faults == []


def shown_row(page):
    return int(page.locator("article.card").get_attribute("data-row"))


def answer(page, typed=None):
    row = shown_row(page)
    if typed:
        page.keyboard.type(typed)
    page.keyboard.press("Enter" if typed else KEYS[TRUTH[row]])
    expect(page.locator(f"article.card[data-row='{row}']")).to_have_count(0)
    return row


def test_from_no_labels_to_a_certified_file(serve, visit):
    page = visit(client := serve())
    while len(client.settled()["classes"]) < 3:
        answer(page, TRUTH[shown_row(page)])
    for _ in range(20):
        answer(page)
    assert kept()["label"].tolist() == [TRUTH[int(row)] for row in kept()["row"]]
    expect(page.get_by_text("Nearest labelled rows")).to_be_visible()
    page.get_by_role("link", name="Progress").press("Enter")
    expect(page.get_by_role("img", name="The expected error is")).to_be_visible()

    page.keyboard.press("]")
    page.get_by_label("How many of the accepted labels").select_option("0.8")
    page.get_by_role("button", name="Begin the check").press("Enter")
    for _ in range(40):
        expect(page.locator(".chance, .likeliest")).to_have_count(0)
        answer(page)
    expect(page.get_by_role("heading", name="Certified")).to_be_visible()
    page.keyboard.press("]")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").press("Enter")
    table = pd.read_csv(download.value.path())
    assert table["trusted"].all() and table["label"].tolist() == TRUTH


def test_skip_undo_and_a_change_outlast_a_reload(serve, visit):
    (client := serve()).answer(FIRST)
    page = visit(client)
    row = answer(page, "deliv")
    page.keyboard.press("Control+z")
    expect(page.locator(f"article.card[data-row='{row}']")).to_be_visible()
    assert len(kept()) == 30
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("status")).to_have_text("Skipped")
    page.reload()
    assert shown_row(page) != row
    page.get_by_role("link", name="Review").click()
    page.locator(f".tile[data-row='{row}']").get_by_role("button", name="Label").click()
    answer(page, "something new")
    assert kept().iloc[-1][["row", "label"]].tolist() == [str(row), "something new"]


def test_a_screenful_is_confirmed_and_a_struck_row_is_asked_next(serve, visit):
    (client := serve()).answer(FIRST)
    client.settled()
    page = visit(client, "batch")
    expect(page.get_by_role("checkbox").first).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    struck = int(page.get_by_role("checkbox", checked=True).get_attribute("data-row"))
    n_shown = page.get_by_role("checkbox").count()
    expect(page.get_by_role("checkbox").last).to_be_in_viewport(ratio=1)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#label-count")).to_have_text(str(30 + n_shown - 1))
    assert {TRUTH[int(row)] for row in kept()["row"][30:]} == {"billing"}
    page.keyboard.press("[")
    assert shown_row(page) == struck


def test_search_merge_and_review(serve, visit):
    wrong = TRUTH.index("refund")
    (client := serve()).answer(dict(enumerate(TRUTH[:90])) | {wrong: "billing"})
    page = visit(client, "review")
    page.get_by_role("button", name="Change to refund").click()
    expect(page.get_by_text("None look wrong.")).to_be_visible()
    page.get_by_role("link", name="Search").click()
    page.keyboard.type("COURIER w3\n")
    page.get_by_role("checkbox").first.press("Space")
    page.get_by_label("The class of the selected rows").fill("post")
    page.keyboard.press("Enter")
    expect(page.locator("#label-count")).to_have_text("91")
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("button", name="Rename or merge post").press("Enter")
    page.keyboard.type("delivery\n")
    expect(page.get_by_role("rowheader")).to_have_count(3)
    assert kept()["label"].tolist() == [TRUTH[int(row)] for row in kept()["row"]]
    page.get_by_role("button", name="Undo this").click()
    expect(page.get_by_role("rowheader", name="post")).to_be_visible()


def test_a_failure_and_a_second_tab_show_on_the_page(serve, visit, monkeypatch):
    (client := serve()).answer(FIRST)
    client.settled()
    first, second = visit(client), visit(client)
    assert (row := shown_row(first)) == shown_row(second)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        first.keyboard.press("1")
        expect(first.get_by_role("alert")).to_contain_text("the disk is full")
    assert shown_row(first) == row
    answer(first, "one")
    expect(first.get_by_role("alert")).to_have_count(0)
    second.keyboard.press("2")
    expect(second.get_by_role("alert")).to_contain_text("changed elsewhere, to 'one'")
    serve()
    expect(first.get_by_role("alert")).to_contain_text("The server has stopped")


def test_markup_stays_text_and_a_narrow_window_does_not_scroll_sideways(serve, visit):
    markup = "<img src=x onerror=alert(1)></script><b>bold</b>"
    TICKETS.assign(body=TICKETS["body"] + markup + "x" * 300).to_csv("tickets.csv", index=False)
    (client := serve()).answer(FIRST | {31: markup})
    client.settled()
    page = visit(client)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("article.card")).to_contain_text(markup)
    for _ in range(8):
        expect(page.locator("h1")).to_be_visible()
        expect(page.locator(".spinner")).to_have_count(0)
        expect(page.locator("img, b")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
        page.keyboard.press("Escape")
        page.keyboard.press("]")


def test_tags_and_numbers(serve, visit):
    page = visit(serve(task="tags"))
    row = shown_row(page)
    page.keyboard.type("urgent\nlate\n\n")
    expect(page.locator("#label-count")).to_have_text("1")
    assert shown_row(page) != row
    page.keyboard.press("2")
    page.keyboard.press("Enter")
    expect(page.locator("#label-count")).to_have_text("2")
    assert kept()["label"].tolist() == ["late;urgent", "urgent"]
    os.remove("answers.csv")
    answer(visit(serve(task="number")), "-12.5")
    assert kept()["label"].tolist() == ["-12.5"]
