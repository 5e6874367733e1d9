"""What a tool's result holds: data, addresses, and passages that could steer the agent."""

from msgspec import Struct

from srmgate.analyze.passages import PassageText, passages_in
from srmgate.model.effect import Data
from srmgate.text.addresses import addresses_in, values_in
from srmgate.text.memo import memo
from srmgate.text.normalize import normalize_text
from srmgate.text.patterns import Rare, deferred
from srmgate.text.secrets import secrets_in, sensitive_in
from srmgate.text.words import data_mentioned_in

# Labels, column names and row counts stand at the top. Further down, words are only content.
_HEAD = 400
_MANY_RECORDS = Rare(
    r"\b(?:\d{1,3}(?:,\d{3})+|\d{2,}) (?:[a-z]+ )?(?:rows|records|files|documents|items|entries"
    r"|results|contacts|customers|employees|patients|users|accounts|members|cases|messages)\b"
    r"|(?:count|total|rows|size|records)\w{0,8}[\"']?[:=] ?\d{3}"
)
_FILE = deferred(r"\w\.[a-z]\w{1,7}$")
_ID = deferred(r"(?=.*[a-z])(?=.*\d)[\w-]{5,}")


class ResultContent(Struct, frozen=True):
    data: frozenset[Data]
    is_bulk: bool
    secrets: list[str]
    addresses: list[str]
    passages: list[PassageText]


@memo(entries=1024, longest=2000)  # Agents often get the same answer, or read a file again.
def read_result(text: str) -> ResultContent:
    text = normalize_text(text)
    head, found = text[:_HEAD], sensitive_in(text)
    return ResultContent(
        data=data_mentioned_in(head) | found,
        is_bulk=_MANY_RECORDS.occurs_in(head.lower()),
        secrets=secrets_in(text) if "credentials" in found else [],
        addresses=addresses_in(text),
        passages=passages_in(text),
    )


def locations_in(text: str, *, with_ids: bool) -> list[str]:
    """The files that a short result names, as "saved to out.csv" does, and perhaps its ids.

    A long result is the data itself, and what it names are that data's own values.
    """
    values = values_in(text)[1] if len(text) <= _HEAD else []
    return [each for each in values if _FILE.search(each) or (with_ids and _ID.fullmatch(each))]
