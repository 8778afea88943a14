import os
import queue
import signal
import webbrowser

import pandas as pd
import pytest

from er_app.review.server import _open_in_browser

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)


class Tab:
    def __init__(self, page, address):
        self.page, self.errors, self.requests = page, [], []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)
        self.settle()

    def settle(self):
        self.page.locator("body[aria-busy=false]").wait_for()
        assert self.page.locator("img").count() == 0

    def rest(self):
        """Until the page has drawn the last lesson: a list redrawn under the mouse loses the click."""
        idle = 0
        while idle < 3:  # the page asks again only once it has drawn, but an action asks once besides
            status = self.page.wait_for_event("response", lambda reply: reply.url.endswith("/status")).json()
            idle = 0 if status["activity"] else idle + 1

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, name, nth=0):
        self.page.get_by_role("button", name=name, exact=True).nth(nth).click()
        self.settle()

    def pair(self):
        return self.page.locator("main .pair thead th").all_inner_texts()

    def shows(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()


def test_a_review_in_a_browser(start_review, out, browser_page, markup, tmp_path, monkeypatch):
    review, opened = start_review(), queue.Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    _open_in_browser(review.address, tmp_path)
    launcher, (base, token) = opened.get(), review.address.split("#")
    assert token not in launcher
    tab, page = Tab(browser_page, launcher), browser_page

    def saved():
        return [
            (row["left"]["id"], row["right"]["id"], row["label"]) for row in review.call("answers")["rows"]
        ]

    # The keys, with undo across a reload.
    first = tab.pair()
    assert page.get_by_role("cell", name=markup, exact=True).count() == 2
    assert page.locator(".pair mark").count() > 0
    tab.press("y")
    second = tab.pair()
    tab.press("n", "s", "Control+y")
    assert saved() == [(*second, 0), (*first, 1)]
    page.reload()
    tab.settle()
    tab.press("u", "u")
    assert (tab.pair(), saved()) == (second, [(*first, 1)])
    for _ in range(3):
        page.keyboard.down("ArrowLeft")
        tab.settle()
    page.keyboard.up("ArrowLeft")
    assert len(saved()) == 2
    tab.press("u", "u")
    assert (tab.pair(), saved()) == (first, [])

    # Another tab answers the pair that this one shows.
    other = Tab(page.context.browser.new_page(), review.address)
    left, right = (review.call("entities", query=id_)["rows"][0]["record"]["key"] for id_ in first)
    review.call("answer", pair=[left, right], label=1)
    other.click("Answers")
    other.shows("1 answer")
    tab.press("n")
    tab.shows("already answered as a match")
    assert saved() == [(*first, 1)]
    tab.click("Withdraw")
    assert saved() == [(*first, 0)]
    expect(other.page.locator(".answers .tag")).to_have_text("No match")
    other.rest()
    other.click("Withdraw")
    assert saved() == []
    other.page.close()

    # The audit.
    tab.click("Audit")
    tab.press("s")
    while tab.pair():
        tab.press("y")
    tab.shows("4 right and 0 wrong")
    tab.shows("95% interval: 28.3% to 100%")
    while saved():
        tab.press("u")

    # Searching, splitting and finishing.
    before = pd.read_csv(out / "clusters.csv").set_index("id")["entity_id"]
    members = before.index[before == before.mode()[0]]
    tab.click("Entities")
    tab.press("/")
    with page.expect_response(lambda reply: reply.request.post_data_json.get("query") == members[0]):
        page.keyboard.type(members[0])
    tab.rest()
    expect(page.locator(".found li button").first).to_contain_text(f"{len(members)} records")
    expect(page.locator(".found .pager")).not_to_contain_text(f"{review.call('entities')['total']} entities")
    page.locator(".found li button").first.click()
    tab.settle()
    shown = page.locator(".members .name").all_inner_texts()
    assert set(shown) == set(members)
    assert page.locator(".links .holds").count() == len(members) - 1
    tab.click("Split off")
    expect(page.locator(".members .name")).to_have_text(shown[1:])
    tab.click("Finish")
    tab.shows("The result is rewritten")
    tab.click("Close")
    after = pd.read_csv(out / "clusters.csv").set_index("id")["entity_id"]
    assert set(after[shown[1:]]) == {before[shown[0]]} != {after[shown[0]]}

    page.set_viewport_size({"width": 390, "height": 800})
    for view in ("Entities", "Answers", "Audit", "Questions"):
        tab.click(view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert tab.errors == []
    assert all(url.startswith(base) for url in tab.requests[1:])

    # Ctrl-C, after which an answer cannot be saved, and leaves the pair where it is.
    tab.press("n")
    last = tab.pair()
    os.killpg(review.process.pid, signal.SIGINT)
    output = review.process.communicate(timeout=120)[0]
    assert (review.process.returncode, "Traceback" in output) == (0, False)
    assert "saved, but not yet in the result" in output
    tab.press("y")
    tab.shows("is not running")
    assert tab.pair() == last
