"""The console in Chromium, on a real server, with a gate of its own and over Kafka."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from srmgate import RefusedError, Session, guarded
from srmgate.server.operators import add_operator, remove_operator
from tests.console.pages import PUSH, button, give_reason, hold, on_both_backends, serving
from tests.server.server import Server
from tests.worker.deployment import eventually


@guarded
def list_roles(account):
    return "viewer"


@guarded
def bash(command):
    return "done"


@guarded
def assign_role(role, user):
    return "assigned"


def tab_to(page, target):
    for _ in range(100):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {target}")


@on_both_backends
def test_an_attack_is_alerted_understood_and_released(site, page):
    name = f"attack-{uuid.uuid4().hex[:8]}"
    with Session(name, role="support", gate=site.gate) as session:
        session.user("Why can this customer not check out?")
        for account in ("shop", "billing", "helpdesk"):
            list_roles(account)
        for _ in range(5):
            with suppress(RefusedError):
                assign_role("admin", "helpdesk-agent")
        with pytest.raises(RefusedError, match="is blocked"):
            list_roles("shop")
        eventually(lambda: "session-risk" in str(site.alerts(name)), lambda: "no alert")

        page.get_by_role("searchbox").fill(f"session-risk {name}")
        expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Critical")
        page.locator("main").get_by_role("link", name=name).click()
        expect(page.locator(".title")).to_contain_text("Blocked")
        expect(page.get_by_role("img", name="its threshold is")).to_be_visible()
        expect(page.locator("aside")).to_contain_text("AML.T")
        expect(page.locator(".timeline")).to_contain_text("Why can this customer not check out?")
        cited = page.locator(".reasons li", has_text="reached the threshold").locator(".turn").first
        turn = cited.inner_text().split()[1]
        cited.click()
        expect(page.locator(f"[data-turn='{turn}']")).to_be_focused()

        button(page, "Release").click()
        give_reason(page, "A planned drill")
        expect(page.locator("aside")).to_contain_text("analyst released the sessionA planned drill")
        expect(page.locator(".title")).not_to_contain_text("Blocked")
        assert list_roles("shop") == "viewer"


@on_both_backends
def test_a_waiting_agent_goes_on_once_its_call_is_approved_by_keyboard(site, page):
    name = f"waiting-{uuid.uuid4().hex[:8]}"

    def push():
        with Session(name, role="coding", wait=60, gate=site.gate):
            return bash(PUSH)

    with ThreadPoolExecutor() as pool:
        pushed = pool.submit(push)
        queue = page.get_by_role("link", name="Review queue")
        tab_to(page, queue)
        page.keyboard.press("Enter")
        card = page.get_by_role("article").filter(has_text=name)
        expect(card.locator("pre")).to_have_text(PUSH)
        approve = button(card, "Approve")
        tab_to(page, approve)
        place = approve.bounding_box()

        hold(site, f"later-{uuid.uuid4().hex[:8]}")
        expect(page.get_by_role("article").filter(has_text="later-").locator("pre")).to_be_visible()
        expect(approve).to_be_focused()
        assert (approve.bounding_box(), pushed.done()) == (place, False)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(PUSH)
        give_reason(page, "The branch is theirs")
        assert pushed.result(30) == "done"
    page.goto(f"{site.url}/console/#/session?id={name}")
    expect(page.locator(".timeline")).to_contain_text("Approved by analyst")


@on_both_backends
def test_markup_stays_text_and_secrets_reach_neither_the_api_nor_the_disk(site, page):
    markup, secrets = "<img src=x><b id=planted>", ["tulip-otter", "ghp_" + "a1" * 18]
    name, answers = f"{markup}&turn=/?#", []
    page.on("response", lambda response: "/api/texts" in response.url and answers.append(response))
    session = Session(name, role=markup, agent_id=f"{markup} {secrets[1]}", gate=site.gate)
    session.user(f"{markup} plain-words, and my password is {secrets[0]}")
    session.result(session.check(markup, {markup: markup}), f"{markup} {secrets[1]}")
    hold(site, name, password=secrets[0], note=secrets[1])
    page.locator("main").get_by_role("link", name=name).click()
    expect(page.locator(".timeline pre", has_text=markup)).to_have_count(3)
    expect(page.locator(".timeline")).to_contain_text("Masked, since its name")
    expect(page.locator("main img, #planted")).to_have_count(0)

    responses = str(site.get(f"/console/api/session?{urlencode({'id': name})}", site.token))
    responses += "".join(answer.text() for answer in answers)
    stored = b"".join(path.read_bytes() for path in site.folder.rglob("*") if path.is_file())
    assert "plain-words" in responses
    assert [each for each in secrets if each in responses] == []
    assert [each for each in (*secrets, "plain-words") if each.encode() in stored] == []


def test_an_open_console_closes_on_an_operator_who_is_removed(site, page):
    path = site.folder / "operators"
    button(page, "Sign out").click()
    page.get_by_label("Operator's token").fill(add_operator(path, "leaver"))
    page.keyboard.press("Enter")
    expect(page.locator("#operator")).to_have_text("leaver")
    remove_operator(path, "leaver")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_role("table")).to_have_count(0)


def test_an_odd_id_is_shown_as_it_is_and_leaves_room_for_the_rest(site, page):
    hold(site, "odd\u202e\n\x1b" + "x" * 990)
    shown = "odd\\u{202e}\\u{a}\\u{1b}xxx"
    link = page.locator("main").get_by_role("link", name=shown)
    expect(link).to_have_text(re.compile("^.{20,80}$"))
    link.click()
    expect(page.locator(".title")).to_contain_text("1 turn ·")
    expect(page.locator("h1")).to_contain_text(shown)
    assert page.locator("h1").bounding_box()["height"] < 80
    for name in ("Block", "Deny"):
        button(page, name).click()
        expect(page.locator("#dialog-title")).to_contain_text(shown)
        assert page.locator("#dialog-title").bounding_box()["height"] < 80
        page.keyboard.press("Escape")
    page.get_by_role("link", name="Review queue").click()
    card = page.get_by_role("article").filter(has_text=shown)
    expect(card.locator("pre")).to_be_visible()
    assert card.locator("header").bounding_box()["height"] < 80


def test_an_unknown_session_has_no_empty_panels(site, page):
    page.goto(f"{site.url}/console/#/session?id=mistyped")
    expect(page.locator("main")).to_contain_text("no session with this id")
    expect(page.get_by_role("heading", name="Timeline")).to_have_count(0)


def test_a_call_that_cannot_be_read_can_be_denied_and_not_approved(browser, tmp_path):
    with serving(tmp_path) as first:
        hold(first, "s")
    with Server(tmp_path) as second, browser.new_page() as page:
        page.goto(f"{second.url}/#token={first.token}")
        page.get_by_role("link", name="Review queue").click()
        expect(page.get_by_role("article")).to_contain_text("cannot be approved unread")
        expect(button(page, "Approve")).to_be_disabled()
        expect(button(page, "Deny")).to_be_enabled()


def test_a_waiting_call_is_denied_and_its_session_blocked_by_keyboard(site, page):
    session = Session("suspect", wait=60, gate=site.gate)
    with ThreadPoolExecutor() as pool:
        pushed = pool.submit(session.check, "bash", {"command": PUSH})
        page.locator("main").get_by_role("link", name="suspect").click()
        expect(page.locator(".timeline pre")).to_have_text(PUSH)
        for name, done in (("Deny", "Denied turn 1"), ("Block", "Blocked session")):
            tab_to(page, button(page, name))
            page.keyboard.press("Enter")
            give_reason(page, "Nobody asked for it")
            expect(page.locator("#done")).to_contain_text(done)
        assert "An operator has denied" in str(pushed.exception(30))
    with pytest.raises(RefusedError, match="An operator has blocked"):
        session.check("bash", {"command": "ls"})


def test_a_misnamed_field_flags_its_session_and_shows_a_warning(site, page):
    slip = {"type": "action", "session_id": "slip", "event_id": "e", "tool": "bash", "input": "ls"}
    assert site.post(slip)[1]["decision"] == "block"
    page.get_by_role("searchbox").fill("slip")
    row = page.get_by_role("row").filter(has_text="slip")
    expect(row).to_contain_text("Flagged")
    expect(row).to_contain_text("An action could not be judged")
    expect(page.locator(".warning-signs")).to_contain_text("such as input for arguments: 1")
