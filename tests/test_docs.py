import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from srmgate.evaluation.examples import run_examples
from srmgate.model.codec import decode_event
from srmgate.policy import load_policy
from tests.server.server import Server

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for pattern in ("*.md", "docs/**/*.md", "deploy/*.md", "examples/*/*.md", "stream/**/README.md")
    for page in sorted(ROOT.glob(pattern))
]


def sections(page):
    """Each heading's anchor, with the text from there to the next heading."""
    found, anchor = {}, None
    # A block of code is one piece, so that a comment in it is not taken for a heading.
    for piece in re.findall(r" *```(?s:.*?)```|.*\n", page.read_text("utf-8")):
        if piece.startswith("#"):
            anchor = re.sub(r"[^\w -]", "", piece).strip().lower().replace(" ", "-")
        found[anchor] = found.get(anchor, "") + piece
    return found


def blocks(link, language):
    """The blocks of code in a page, or in one section of it, as in `docs/http.md#litellm`."""
    page, _, anchor = link.partition("#")
    text = sections(ROOT / page)[anchor] if anchor else (ROOT / page).read_text("utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/how-it-decides.md"])
def test_an_example_prints_what_its_page_shows(page):
    (code,), (shown,) = blocks(page, "python"), blocks(page, "text")
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == shown.split()


@pytest.mark.parametrize("section", ["sessions-and-guarded-tools", "the-embedded-gate"])
def test_each_example_on_the_python_page_runs(tmp_path, section):
    (code,) = blocks(f"docs/python.md#{section}", "python")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_http_pages_request_gets_the_answer_that_it_shows(tmp_path):
    (commands,), (shown,) = blocks("docs/http.md", "sh"), blocks("docs/http.md", "json")
    with Server(tmp_path) as server:
        curl = commands.partition("\n")[2].replace("http://localhost:8080", server.url)
        answer = subprocess.check_output(["sh", "-c", curl])
    assert json.loads(shown).items() <= json.loads(answer).items()


@pytest.mark.parametrize("text", blocks("docs/policy.md", "yaml"))
def test_each_policy_in_the_manual_loads_and_passes_its_examples(tmp_path, text):
    path = tmp_path / "policy.yaml"
    path.write_text(text)
    assert [each for each in run_examples(load_policy(path)) if each.failure] == []


def test_each_event_in_the_manual_is_valid():
    lines = "".join(blocks("docs/events.md", "json")).splitlines()
    assert [decode_event(line.encode()).event_id for line in lines] == [
        "e1",
        "e2",
        "e3",
        "e4",
        "e5",
    ]


def test_the_rule_reference_is_current(tmp_path):
    script, fresh = ROOT / "scripts" / "write_rule_reference.py", tmp_path / "rules.md"
    subprocess.run([sys.executable, script, fresh], check=True)
    assert fresh.read_bytes() == (ROOT / "docs" / "rules.md").read_bytes(), "Run `make generated`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert anchor in sections(path), f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}
