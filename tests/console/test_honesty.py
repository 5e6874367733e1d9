"""In Chromium: the page claims nothing that did not happen, whatever is down or out of date."""

import signal

import pytest
from playwright.sync_api import expect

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
from tests.worker.deployment import eventually
from tests.worker.secured import documented_grants, secured_deployment


@on_both_backends
def test_a_release_from_an_old_dialog_does_not_lift_a_colleagues_block(site, page):
    act(site, "contested")
    go(page, site, "session?id=contested")
    button(page, "Release").click()
    assert site.rule(site.token, type="block", session_id="contested")[0] == 200
    give_reason(page, "Looks fine")
    expect(page.get_by_role("dialog")).to_contain_text("Not carried out: the session has had")
    assert act(site, "contested", "ls")["decision"] == "block"
    page.keyboard.press("Escape")
    expect(page.locator(".title")).to_contain_text("Blocked")
    button(page, "Release").click()
    give_reason(page, "Agreed with the colleague")
    expect(page.locator(".risk-chart text", has_text="released")).to_be_visible()


@pytest.mark.parametrize("kind", ["session", "user"])
def test_an_erasure_from_an_old_dialog_does_not_end_a_colleagues_block(site, page, kind):
    name = f"disputed-{kind}"
    act(site, name, user_id=name)
    go(page, site, f"{kind}?id={name}")
    expect(page.locator("main")).to_contain_text("Awaits review")
    button(page, "Erase").click()
    assert site.rule(site.token, type="block", session_id=name)[0] == 200
    expect(page.locator("main .badge.blocked").first).to_be_visible()
    give_reason(page, "Asked for")
    expect(page.get_by_role("dialog")).to_contain_text(f"{name} has been blocked since")
    assert act(site, name, "ls")["decision"] == "block"


@on_both_backends
def test_an_old_dialog_neither_lifts_a_colleagues_stop_nor_forgets_a_new_hold(site, page):
    def stop_as_colleague():
        stop = {"type": "stop", "target": "user:una", "reason": "Worse than it looked"}
        assert site.post(stop, "/v1/commands", authorization=f"Bearer {site.token}")[0] == 200

    def hold_a_call():
        def version():
            return act(site, "unas", "ls", user_id="una")["user_memory"]["version"]

        before = version()
        act(site, "unas", user_id="una")
        eventually(lambda: version() > before, lambda: "the hold is not remembered")

    def try_twice(name, meanwhile, refusal):
        button(page, name).click()
        meanwhile()
        give_reason(page, "Looks fine")
        expect(page.get_by_role("dialog")).to_contain_text(refusal)
        page.reload()
        button(page, name).click()
        give_reason(page, "Looked again")
        expect(page.locator("#done")).to_contain_text("user una")

    eventually(lambda: act(site, "unas", "ls", user_id="una")["user_memory"]["version"], str)
    go(page, site, "user?id=una")
    try_twice("Reset memory", hold_a_call, "has had a held call or a block since")
    stop_as_colleague()
    try_twice("Lift", stop_as_colleague, "has set that switch since")


def test_a_block_is_not_claimed_for_calls_that_are_reported_after_they_ran(site, page):
    act(site, "traced", already_ran=True)
    go(page, site, "session?id=traced")
    button(page, "Block").click()
    give_reason(page, "Suspicious")
    expect(page.locator("#done")).to_contain_text("has no effect")
    expect(page.locator(".title")).to_contain_text("Would block")


def test_the_mode_is_that_of_the_policy_now(browser, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("mode: enforce")
    with serving(tmp_path, f"--policy={policy}") as site, signed_in(browser, site) as page:
        act(site, "watched", "ls")
        go(page, site, "session?id=watched")
        expect(page.locator("#mode")).to_have_text("Enforcing")
        policy.write_text("{mode: observe, roles: {finance: {mode: enforce}}}")
        expect(page.locator("#mode")).to_contain_text("Observing, but enforcing finance")
        button(page, "Block").click()
        expect(page.get_by_role("dialog")).to_contain_text("a block stops nothing")
        give_reason(page, "Suspicious")
        expect(page.locator("#done")).to_contain_text("has no effect yet")
        expect(page.locator(".title")).to_contain_text("Would block")
        policy.write_text("mode: enforce")
        expect(page.locator(".title")).to_contain_text("Blocked")


@pytest.mark.parametrize(
    ("site", "pattern"), [("embedded", "console*.sqlite"), ("kafka", "console*")], indirect=["site"]
)
def test_an_index_that_is_deleted_under_a_running_server_comes_back(site, page, pattern):
    before, after = f"before-{len(pattern)}", f"after-{len(pattern)}"
    act(site, before)
    expect(page.get_by_role("row").filter(has_text=before)).to_be_visible()
    for path in site.folder.glob(pattern):
        path.unlink()
    act(site, after, "rm -rf /")
    expect(page.locator("#problem")).to_contain_text("its index")
    expect(page.get_by_text("No session yet")).to_have_count(0)
    for name in (before, after):
        expect(page.get_by_role("row").filter(has_text=name)).to_be_visible()
    expect(page.locator("#problem")).to_be_empty()


def test_an_open_page_tells_of_a_hang_a_restart_a_lost_index_and_a_bad_file(browser, tmp_path):
    with browser.new_page() as page:
        with serving(tmp_path) as site:
            page.goto(f"{site.url}/#token={site.token}")
            expect(page.locator("#news")).to_have_text("No new alerts")
            site.process.send_signal(signal.SIGSTOP)
            try:
                # Far sooner than the request itself would time out.
                expect(page.locator("#problem")).to_contain_text("may be stale", timeout=20_000)
                expect(page.locator("#news")).to_be_empty()
            finally:
                site.process.send_signal(signal.SIGCONT)
            act(site, "earlier")
        for path in tmp_path.glob("console*"):
            path.unlink()
        with serving(tmp_path, f"--port={site.port}", token=site.token):
            expect(page.locator("main")).to_contain_text("The index was missing")
            expect(page.get_by_text("No session yet")).to_have_count(0)
            with (tmp_path / "operators").open("a") as operators:
                operators.write("half a line\n")
            expect(page.locator(".login")).to_contain_text("has a bad line")
            expect(page.locator(".login")).not_to_contain_text("no operator yet")


def test_commands_outlast_outages_and_a_rebalance_with_tls_and_acls(browser, tmp_path):
    with secured_deployment(tmp_path) as kafka, browser.new_page() as page:
        kafka.allow_only(documented_grants())
        first = kafka.start_worker(**kafka.login("worker")).await_ready()
        options = [f"--brokers={kafka.workers_brokers}", f"--topic-prefix={kafka.prefix}"]
        names = [f"s{n}" for n in range(4)]
        cards = page.get_by_role("article")

        def approve(name):
            card = cards.filter(has=page.get_by_role("link", name=name, exact=True))
            expect(card.locator("pre")).to_have_text(PUSH)
            button(card, "Approve").click()
            give_reason(page, "Theirs")

        with serving(tmp_path / "front", *options, **kafka.login("console")) as site:
            site.post([run(name) for name in names])
            page.goto(f"{site.url}/#token={site.token}")
            page.get_by_role("link", name="Review queue").click()
            first.stop()
            approve("s0")
            expect(page.get_by_role("dialog")).to_contain_text("does not take the command back")
            button(page, "Close").click()
            expect(page.locator("#pending")).to_contain_text("analyst's approve of turn 1 of s0")
            site.process.kill()

        options.append(f"--port={site.port}")
        with serving(site.folder, *options, token=site.token, **kafka.login("console")) as site:
            page.reload()
            expect(cards.filter(has_text="approve is pending")).to_have_count(1)
            first = kafka.start_worker(**kafka.login("worker")).await_ready()
            expect(cards).to_have_count(3)
            expect(page.locator("#pending")).to_be_empty()

            second = kafka.start_worker("--policy=observe", disk="b", **kafka.login("worker"))
            approve("s1")
            expect(cards).to_have_count(2)
            second.await_ready()
            first.process.terminate()
            approve("s2")
            expect(cards).to_have_count(1)
            first.process.wait()
            verdicts = site.post([run(name) for name in names])[1]
            assert [each["decision"] for each in verdicts] == ["allow"] * 3 + ["review"]
            act(site, "later", "ls")
            expect(page.locator("#mode")).to_contain_text("Observing at the workers' last verdict")

            go(page, site, "sessions")
            expect(page.locator("tbody tr")).to_have_count(5)
            page.get_by_role("searchbox").fill("id:s3")
            expect(page.locator("tbody tr")).to_have_count(1)
            page.get_by_role("link", name="s3", exact=True).click()
            button(page, "Erase").click()
            give_reason(page, "Asked for")
            # The documented ACLs do not let the console describe a topic's settings.
            expect(page.get_by_role("dialog")).to_contain_text("Kafka did not say when")
            expect(page.locator(".title")).to_contain_text("Erased by analyst")
            assert act(site, "s3", "ls")["turn"] == 1
