import pandas as pd

from er_core import dedupe

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_report_in_a_browser(people, tmp_path, browser_page):
    people = people.assign(id=MARKUP + people["id"], **{MARKUP: MARKUP, "formula": "=1+1"})
    result = dedupe(people)
    result.save(tmp_path)
    page, requests = (tmp_path / "report.html").as_uri(), []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto(page)

    assert requests == [page]
    assert browser_page.locator("img, script").count() == 0
    assert browser_page.get_by_role("cell", name=MARKUP, exact=True).count() > 10
    assert set(pd.read_csv(tmp_path / "review.csv")["left_formula"]) == {"'=1+1"}

    sizes = result.clusters["entity_id"].value_counts()
    shown = [int(text) for text in browser_page.locator(".bars td:nth-child(2)").all_inner_texts()]
    assert (shown[:2], sum(shown)) == ([(sizes == 1).sum(), (sizes == 2).sum()], len(sizes))
    assert browser_page.locator(".bar .yes").last.bounding_box()["height"] > 20
    for title, verdicts in [("Sure matches", {"One entity"}), ("Rejected pairs", {"Apart"})]:
        section = browser_page.locator("section", has=browser_page.get_by_role("heading", name=title))
        assert set(section.locator(".pair .key").all_inner_texts()) == verdicts
    assert section.locator("td mark.differs").count() > 0

    browser_page.set_viewport_size({"width": 390, "height": 800})
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= 390
