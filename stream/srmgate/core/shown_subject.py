"""The part of an effect's subject that a reason may show. No decision depends on it.

A secret of an unknown format looks like any other word, so no pattern can find it. A word is
therefore shown only if its place in the call says that it is not a secret.
"""

import re
from itertools import pairwise

from srmgate.analyze.call import Call
from srmgate.model.effect import Effect
from srmgate.text.words import VERBS, concepts_in

_MASK = "***"
_SEARCHED_CHARACTERS = 32 * 1024
_WORD = re.compile(r"""[^\s"'`,;|&<>()\[\]\\]++""")
_URL_UP_TO_HOST = re.compile(r"([\w+.-]++://)(?:[^/?#@]*+@)*+([^/?#]*+)(/?+)")
_PATH = re.compile(r"[/~.$%\\]|[A-Za-z]:[/\\]")
_FLAG = re.compile(r"-.++|/[A-Za-z]++")
# The word after any other flag may be that flag's value, and so a password.
_FLAG_BEFORE_A_TARGET = re.compile(
    r"-u?[dDfFrRy]++|-[dxX]*+f[dxX]++|-[\w-]++=.++"
    r"|--(?:force[\w-]*+|yes|all|hard|delete|mirror|prune|recursive)?"
    r"|--(?:[\w-]+-)?(?:name|identifier|namespace|bucket|table|database|app)"
)


def shown_subject(call: Call, effect: Effect) -> str:
    subject = effect.subject
    if effect.form == "call" and subject not in call.arguments.paths:
        return ""  # Any argument of an unknown tool may be a secret.
    if "credentials" in effect.data and effect.kind != "read" and "key_store" not in effect.traits:
        return ""  # The subject may be the secret that is set or sent.
    if _URL_UP_TO_HOST.match(subject):
        return _without_url_path(subject)
    # The parsers' own descriptions, such as "a fork bomb", quote nothing from the call.
    is_description = "unparsed" in effect.traits or subject.startswith("a ")
    if effect.form != "command" or is_description or _PATH.match(subject) or " " not in subject:
        return subject
    program, *words = subject.split(" ")
    is_operand = _written_words(call)
    shown = [_without_url_path(each) if _is_safe(each, is_operand) else _MASK for each in words]
    return " ".join([program, *shown])


def _written_words(call: Call) -> dict[str, bool]:
    """The words of a call's commands, and whether each stays out of the places of flags' values."""
    programs = [*call.arguments.commands, *call.arguments.code]
    text = "\n".join(each[:_SEARCHED_CHARACTERS] for each in programs)[:_SEARCHED_CHARACTERS]
    words = _WORD.findall(text)
    return dict.fromkeys(words, True) | {
        word: False
        for before, word in pairwise(words)
        if _FLAG.fullmatch(before) and not _FLAG_BEFORE_A_TARGET.fullmatch(before)
    }


def _is_safe(word: str, is_operand: dict[str, bool]) -> bool:
    if word in VERBS or word.startswith("--") or not any(map(str.isalnum, word)):
        return True
    # A word that is not written out is the parser's own if it is in the lexicon. Any other may be
    # the value of a variable.
    parts = _WORD.findall(word)
    return all(is_operand.get(each, each.isalpha() and bool(concepts_in(each))) for each in parts)


def _without_url_path(word: str) -> str:
    """A webhook's or a signed link's secret is in its path or its query."""
    if not (url := _URL_UP_TO_HOST.match(word)):
        return word
    return "".join(url.groups()) + (_MASK if url.end() < len(word) else "")
