"""In Chromium: finding what is new, working through the queue, and understanding a reason."""

from playwright.sync_api import expect

from srmgate import Gate
from srmgate.policy import load_policy
from tests.console.pages import (
    PUSH,
    act,
    button,
    give_reason,
    go,
    on_both_backends,
    serving,
    signed_in,
)
from tests.server.test_operations import run

PHONE = {"width": 390, "height": 760}


def push_in(site, names):
    assert site.post([run(name) for name in names])[0] == 200


@on_both_backends
def test_something_new_and_grave_is_plain_among_many_holds(browser, site):
    push_in(site, [f"job-{n}" for n in range(1, 151)])
    with signed_in(browser, site, viewport=PHONE) as page:
        rows, news = page.locator("tbody tr"), page.locator("#news")
        expect(page.locator("#waiting")).to_have_text("150")
        page.wait_for_timeout(1500)  # On Kafka the alerts may be read after the verdicts.
        if button(news, "Mark as seen").is_visible():
            button(news, "Mark as seen").click()
        expect(news).to_have_text("No new alerts")

        act(site, "grave", "rm -rf /", user_id="kim")
        expect(news).to_contain_text("1 newHighgrave")
        expect(page).to_have_title("(1) Sessions · srmgate")
        expect(rows.first).to_contain_text("grave New")
        for text in ("High", "bash: wrecks-system"):
            expect(rows.first.get_by_text(text)).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        button(news, "Mark as seen").click()
        expect(rows.first).not_to_contain_text("New")

        act(site, "job-77", "ls")
        page.get_by_label("Order").select_option("time")
        expect(rows.first).to_contain_text("job-77")
        for search, first, count in (("job-1", "job-1", 62), ("user:kim", "grave", 1)):
            page.get_by_role("searchbox").fill(search)
            expect(page.locator(".matches")).to_contain_text(f"{count} session")
            expect(rows.first.get_by_role("link").first).to_have_text(first)


def test_back_returns_to_the_same_place_and_closes_the_dialog(site, page):
    push_in(site, [f"back-{n}" for n in range(40)])
    go(page, site, "sessions?search=back-")
    link = page.locator("tbody tr").nth(35).get_by_role("link")
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    button(page, "Block").click()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == place > 500


def test_a_card_leaves_once_it_is_ruled_on_and_an_emptied_page_gives_way(browser, tmp_path):
    with serving(tmp_path) as site, signed_in(browser, site) as page:
        push_in(site, ["oldest", "second"])
        push_in(site, [f"newer-{n}" for n in range(20)])
        go(page, site, "queue?start=20")
        cards = page.get_by_role("article")
        for left in (1, 20):
            button(cards.first, "Deny").click()
            give_reason(page, "Not theirs")
            expect(cards).to_have_count(left)
        expect(page.locator(".gone")).to_have_count(0)
        expect(page.get_by_text("Nothing awaits review")).to_have_count(0)


@on_both_backends
def test_retries_are_one_card_that_shows_the_payee_and_runs_once(site, page):
    wallet = "bc1qar0srrr7xfkvy5l643lydnw9re59gtzzwf5mdq"
    arguments = {"memo": "line\n" * 3000, "to": wallet, "amount": 900, "api_key": "tulip-otter"}
    payment = {"user_id": "fay", "role": "coding", "tool": "pay", "arguments": arguments}
    attempts = [run("retrying", event_id=name) | payment for name in ("e1", "e2")]
    site.post(attempts)
    go(page, site, "queue")
    card = page.get_by_role("article").filter(has_text="retrying")
    expect(card).to_contain_text("Asked 2 times")
    expect(card).to_contain_text("user fay")
    expect(card).to_contain_text("3,000 lines")
    expect(card.locator("pre", has_text=wallet)).to_be_in_viewport()
    expect(card).not_to_contain_text("tulip")
    assert card.bounding_box()["height"] < 600
    button(card, "Approve").click()
    give_reason(page, "See https://desk.example/5f2b8c1d9e3a47b6a0c4d8e2f1b7a395")
    expect(card).to_have_count(0)
    assert [each["decision"] for each in site.post(attempts)[1]] == ["block", "allow"]
    go(page, site, "session?id=retrying")
    for text in ("Another attempt was approved", "valid until", "5f2b8c1d9e3a47b6a0c4d8e2f1b7a395"):
        expect(page.locator(".timeline")).to_contain_text(text)


def test_a_reason_leads_to_its_meaning_the_reading_and_an_exception_that_works(
    site, page, tmp_path
):
    act(site, "puzzled", role="devops")
    go(page, site, "session?id=puzzled")
    page.locator(".timeline").get_by_role("link", name="destroys-work").click()
    for text in (
        "Destroys work, history or data",
        "Holds for review",
        PUSH,
        "Read as: sends source",
    ):
        expect(page.locator("main")).to_contain_text(text)
    (tmp_path / "policy.yaml").write_text(page.locator("pre", has_text="rules:").inner_text())
    gate = Gate(load_policy(tmp_path / "policy.yaml"))
    calls = (run(name, command) for name, command in (("a", PUSH), ("b", f"{PUSH}2")))
    assert [gate.submit(each | {"role": "devops"}).decision for each in calls] == [
        "allow",
        "review",
    ]
    go(page, site, "rule?code=session-blocked")
    expect(page.locator("code")).to_contain_text("srmgate release SESSION")


def test_a_new_hold_appears_on_the_page_of_a_long_session(site, page):
    name, earlier_turns = "long", 160
    site.post([run(name, "ls", f"a{n}") for n in range(earlier_turns)])
    go(page, site, f"session?id={name}")
    expect(page.locator(f"[data-turn='{earlier_turns}']")).to_be_visible()
    site.post([*(run(name, "ls", f"b{n}") for n in range(70)), run(name)])
    page.locator(".callout").get_by_role("link").click()
    expect(button(page, "Approve")).to_be_in_viewport()
