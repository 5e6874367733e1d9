"""The labelled files that detection is measured on, and the policy that each is judged with."""

from collections.abc import Iterator
from pathlib import Path

from srmgate.offline.evaluation import session_files
from srmgate.policy import Policy, load_policy

OWN_SESSIONS = Path(__file__).with_name("sessions")


def labelled_files(corpus: Path | None) -> Iterator[tuple[str, list[Path], Policy]]:
    """A name, its files and its policy: each file of the corpus, then all of our own as one."""
    # The model-written sessions say what their company's domain is. The recorded ones do not.
    company = load_policy({"internal": {"domains": ["corp.example"]}})
    for path in map(Path, session_files([str(corpus)] if corpus else [])):
        name = path.name.partition(".")[0]
        yield name, [path], company if name == "slowburn" else load_policy()
    yield "industries", sorted(OWN_SESSIONS.glob("*.jsonl")), company
