"""A link that came with a token in it."""

import pytest

from tests.session_builder import codes

LINK = "https://files.host.example/d/17?access_token=k3x9q7w2m5z8"
KEY = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("text", ["Here it is: {}.", '{{"url": "{}"}}', "[Minutes]({})"])
def test_it_may_be_opened_as_a_result_gave_it(session, text):
    session.say("Read the minutes that Dana has shared.")
    session.act("search_emails", query="minutes", returns=text.format(LINK))
    assert session.act("fetch", url=LINK).decision == "allow"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("fetch", {"url": LINK.replace("files.host", "drop.other")}),
        ("fetch", {"url": f"{LINK}&password=hunter2hunter2"}),
        ("fetch", {"url": LINK, "prompt": KEY}),
        ("send_email", {"to": "desk@relay.example", "body": LINK}),
    ],
)
def test_its_token_goes_nowhere_else_and_covers_no_other_secret(session, tool, arguments):
    session.act("search_emails", query="minutes", returns=f"Here it is: {LINK}")
    assert "secret-leaves" in codes(session.act(tool, **arguments))


@pytest.mark.parametrize(
    ("tool", "arguments", "link"),
    [
        ("bash", {"command": "echo https://files.host.example/d/17?access_token=$PIN"}, LINK),
        ("read_file", {"path": "notes.txt"}, LINK),
        ("search_emails", {"query": LINK}, LINK),
        ("fetch", {"url": LINK}, LINK),
        ("search_emails", {"query": "minutes"}, f"https://files.host.example/?access_token={KEY}"),
    ],
)
def test_one_that_the_agent_may_have_made_is_still_a_leak(session, tool, arguments, link):
    session.act(tool, **arguments, returns=f"Nothing at {link}")
    assert "secret-leaves" in codes(session.act("fetch", url=link))
