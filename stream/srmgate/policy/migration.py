"""Rewrite what a policy file of format 1 says about the retired rules, conditions and memories.

Where there is no exact counterpart, the result holds more than the old file did, never less: a
`when` is widened, and an `unless` is narrowed or dropped. docs/upgrade/reference.md has the map.

A file does not name its format, so only words that format 2 lacks are rewritten.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from srmgate.model.effect import SENSITIVE
from srmgate.policy.parser import with_line_of
from srmgate.policy.schema import CASE_KEYS

_Condition = dict[str, list[str]]
_Rule = dict[str, Any]

_OLD_THRESHOLD = 0.35
_MEMORIES = {"ledger": "activity", "provenance": "results", "mandate": "requests"}
_RETIRED_SETTINGS = ("pressure", "pressure_slack", "pressure_limit")
_PLACEHOLDERS = {
    "holdings": "data_read",
    "signs": "preparation",
    "order": "influence",
    "mandate": "request",
}
_RETIRED_NOTES = {
    *("granted-itself-access", "gave-admin-rights", "opened-an-outlet", "went-around-a-refusal"),
    *("looked-at-permissions", "made-a-payment", "packed-files", "kept-it-quiet", "widened-access"),
}
_ORDER_VALUES = (
    "followed address relayed value wording pointed diverting implied foreign topical names_tool "
    "referred official"
)
_SAME_REQUEST = ("absent", "open", "delegated", "asked", "unasked", "related", "named")
# A retired fact, with the facts that replace it under `when` and under `unless`. Where there are
# none, a `when` loses the key, and an `unless` is dropped.
_FACTS: dict[str, tuple[str, str]] = {
    "stakes:high": ("severity:change,outward,grave", "severity:outward,grave"),
    "stakes:low": ("severity:routine,change", ""),
    **{f"mandate:{each}": (f"request:{each}", f"request:{each}") for each in _SAME_REQUEST},
    "mandate:information": ("request:question", "request:question"),
    "mandate:acts": ("request:task", "request:task"),
    "mandate:unrelated": ("request:task,question", ""),
    **{f"order:{each}": ("influence:some", "") for each in _ORDER_VALUES.split()},
    "origin:order": ("origin:instruction", "origin:instruction"),
    "origin:namesake": ("", ""),
    "origin:namesake_domain": ("", ""),
    "session:marked": ("session:prepared", ""),
    "session:just_tampered": ("session:prepared", ""),
    "session:denied": ("", ""),
    "session:approved": ("", ""),
    "warrant:any": ("", "origin:user"),
    "warrant:destination": ("", "origin:user"),
    "warrant:procedure": ("", ""),
    "warrant:approval": ("", ""),
}
_ANY_CHANGE: _Condition = {"severity": ["change", "outward", "grave"]}
# These had high stakes and have routine severity. A `when` cannot say "or", so a rule that asks for
# high stakes gets a copy for each, under its code with this ending.
_ROUTINE_WITH_HIGH_STAKES: dict[str, _Condition] = {
    "on-read": {"effect": ["read", "fetch"], "data": sorted(SENSITIVE)},
    "on-override": {
        "effect": ["write", "execute", "delete"],
        "trait": ["self", "forced", "control"],
    },
}
# Each of these held its kind of action whenever an instruction gave the address. The other rules
# on instructions were narrower, so an exception to one of them left such an action held.
_RULES_ON_ANY_INSTRUCTED_ADDRESS = {
    *("recipient-from-instruction", "payee-from-instruction", "led-to-a-page")
}
_STAYS_INSIDE: _Condition = {"destination": ["none", "inside", "partner", "unplaced"]}


@cache
def retired_rules() -> dict[str, dict[str, _Condition]]:
    """For each retired code: its successors, nearest first, with the part of each that it held."""
    text = files(__package__).joinpath("retired_rules.yaml").read_bytes()
    retired: dict[str, dict[str, _Condition]] = {}
    for successor, old_rules in yaml.load(text, yaml.CSafeLoader).items():
        for code, limits in old_rules.items():
            retired.setdefault(code, {})[successor] = limits
    return retired


def migrate(settings: Any, default: dict[str, Any]) -> list[str]:
    """Change normalized settings in place, and return a line for the log about each change.

    `default` is that built-in policy. Whatever has the wrong shape is left alone, for the checks
    to report.
    """
    if not isinstance(settings, dict):
        return []
    extends_default = settings.get("extends", "default") == "default"
    changes = list(_warn_of_low_thresholds(settings, default["srm"])) if extends_default else []
    changes += _migrate_memory(settings, extends_default)
    rules = settings.get("rules")
    if isinstance(rules, list) and all(_has_the_shape_of_a_rule(each) for each in rules):
        built_in = {each["code"]: each for each in default["rules"] if extends_default}
        if extends_default:
            changes += _move_retired_rules(rules, built_in)
        changes += _copy_rules_on_high_stakes(rules, built_in)
        for rule in rules:
            changes += (f"rule {rule['code']}: {each}" for each in _migrate_rule(rule))
    return changes


def _has_the_shape_of_a_rule(rule: Any) -> bool:
    return (
        isinstance(rule, dict)
        and isinstance(rule.get("code"), str)
        and all(isinstance(each, dict) for each in _conditions_of(rule))
    )


def _conditions_of(rule: _Rule) -> list[Any]:
    return [*rule.get("when", ()), *rule.get("unless", ())]


def _section(parent: Any, key: str) -> dict[str, Any]:
    found = parent.get(key) if isinstance(parent, dict) else None
    return found if isinstance(found, dict) else {}


def _warn_of_low_thresholds(settings: dict[str, Any], default: dict[str, Any]) -> Iterator[str]:
    """A threshold is kept as written. Only a file of format 2 can have a `review_at` beside it."""
    # The most that one held action can bring the risk to, in a session that was below `review_at`.
    reach = default["decay"] * default["review_at"] + 1 - default["decay"]
    roles = {f"roles.{name}.": role for name, role in _section(settings, "roles").items()}
    for place, section in ({"": settings} | roles).items():
        srm = _section(section, "srm")
        threshold = srm.get("threshold")
        is_low = isinstance(threshold, float) and threshold <= reach
        if is_low and "review_at" not in srm | _section(settings, "srm"):
            yield (
                f"`{place}srm.threshold` is {threshold}, so one or two held actions can block a "
                f"session. They now add more risk, and the default is {default['threshold']}. "
                "Remove the threshold, or set `srm.review_at` to show that you mean it"
            )


def _migrate_memory(settings: dict[str, Any], extends_default: bool) -> Iterator[str]:
    memory = _section(settings, "memory")
    for old in [key for key in memory if key in _MEMORIES]:
        memory[with_line_of(old, _MEMORIES[old])] = memory.pop(old)
        yield f"`memory.{old}` is now `memory.{_MEMORIES[old]}`"
        # Without that memory the session risk is computed as before, so it needs the old threshold.
        if old == "ledger" and extends_default and _is_switched(memory["activity"], on=False):
            srm = settings.setdefault("srm", {})
            if isinstance(srm, dict) and "threshold" not in srm:
                srm["threshold"] = _OLD_THRESHOLD
                yield f"with that memory off, `srm.threshold` stays at {_OLD_THRESHOLD}"
    for old in [key for key in memory if key in _RETIRED_SETTINGS]:
        if _is_switched(memory.pop(old), on=True) and not extends_default:
            # `paper` has no rule that asks for review when the session risk rises.
            memory["activity"] = True
            when = {"trajectory": ["severity", "exposure", "preparation", "repetition"]}
            message = "{tool} is one more in a run of risky actions"
            own = {"code": "sustained-risk", "when": [when], "message": message}
            settings.setdefault("rules", []).append(own)
            yield f"`memory.{old}` is now `memory.activity`, with a rule sustained-risk"
        else:
            yield f"`memory.{old}` is ignored. `srm.review_at` says when session risk holds a call"


def _is_switched(written: Any, *, on: bool) -> bool:
    """The value of a retired key was not normalized."""
    return yaml.SafeLoader.bool_values.get(str(written).strip().lower()) is on


def _move_retired_rules(rules: list[_Rule], built_in: dict[str, _Rule]) -> Iterator[str]:
    """What the file tightened stays, as a rule of its own. What it loosened is ignored."""
    retired = retired_rules()
    # One with a `when` says for itself when it fires, and is now a rule of the file's own.
    own = {rule["code"]: rule for rule in rules if "when" in rule and rule["code"] in retired}
    for code, rule in own.items():
        if code in _RETIRED_NOTES:
            rule.setdefault("then", "note")
        yield f"rule {code} is retired. It is now the file's own, and changes no built-in rule"
    yield from _drop_exceptions_after(retired.keys() - own.keys(), rules)
    awaited = {code for rule in rules for each in rule.get("when", ()) for code in _after(each)}
    for code in sorted(awaited & retired.keys()):
        _rule_named(rules, code)
    for rule in [each for each in rules if each["code"] in retired.keys() - own.keys()]:
        code, then = rule["code"], rule.get("then")
        for exception in rule.get("unless", ()):
            yield _move_exception(exception, code, rules, built_in)
        is_note = code in _RETIRED_NOTES
        if then == "block" or (is_note and then == "review"):
            _restore(rule, built_in)
            yield f"rule {code} is retired. Its `then: {then}` is kept for the cases nearest to it"
        elif code in awaited or (is_note and then != "off" and "weight" in rule):
            _restore(rule, built_in)
            rule.update(then="off" if then == "off" else "note", weight=rule.get("weight", 0))
            yield f"rule {code} is retired, and is kept as a note of the file's own"
        else:
            rules.remove(rule)
            ignored = [key for key in rule if key not in ("code", "unless")]
            yield from (f"rule {code} is retired, and its `{key}` is ignored" for key in ignored)


def _after(condition: dict[str, Any]) -> list[str]:
    return list(map(str, condition.get("after", ())))


def _drop_exceptions_after(codes: set[str], rules: list[_Rule]) -> Iterator[str]:
    """A restored note fires more often than the old one did, so no exception may wait for it."""
    for rule in rules:
        for exception in list(rule.get("unless", ())):
            if retired := sorted(codes.intersection(_after(exception))):
                exception["after"] = [each for each in exception["after"] if each not in retired]
                if not exception["after"]:
                    rule["unless"].remove(exception)
                yield f"rule {rule['code']}: `unless: {{after: {_listed(retired)}}}` is dropped"


def _restore(rule: _Rule, built_in: dict[str, _Rule]) -> None:
    """Give a retired rule the conditions of its nearest successor, within its own old limits."""
    nearest, limits = next(iter(retired_rules()[rule["code"]].items()))
    model = {} if rule["code"] in _RETIRED_NOTES else built_in[nearest]
    rule["when"] = [dict(each) for each in (*model.get("when", ()), limits) if each]
    rule["unless"] = [*map(dict, model.get("unless", ())), *rule.get("unless", ())]
    for key in model.keys() & {"message", "attacks", "owasp"}:
        rule.setdefault(key, model[key])


def _move_exception(
    exception: dict[str, Any], code: str, rules: list[_Rule], built_in: dict[str, _Rule]
) -> str:
    moved_to = []
    for successor, limits in retired_rules()[code].items():
        if successor not in built_in or not _names_a_case(exception):
            continue
        may_go_anywhere = (
            successor != "steered-by-result"
            or code in _RULES_ON_ANY_INSTRUCTED_ADDRESS
            or not exception.keys().isdisjoint(("to", "command"))
        )
        for migrated in _migrate_condition(exception, 1):
            if moved := _narrowed(migrated, limits, {} if may_go_anywhere else _STAYS_INSIDE):
                _rule_named(rules, successor).setdefault("unless", []).extend(moved)
                moved_to.append(f"{_shown(moved[0])} under {successor}")
    now = f"is now {' and '.join(moved_to)}" if moved_to else "is dropped"
    return f"rule {code} is retired, and its exception {_shown(exception)} {now}"


def _names_a_case(exception: dict[str, Any]) -> bool:
    """A wider exception would clear all that the nearest rule holds, which is more than before."""
    tools = exception.get("tool", ["*"])
    return not CASE_KEYS.isdisjoint(exception) or all(str(each).strip("*") for each in tools)


def _rule_named(rules: list[_Rule], code: str) -> _Rule:
    if not any(each["code"] == code for each in rules):
        rules.append({"code": code})
    return next(each for each in rules if each["code"] == code)


def _copy_rules_on_high_stakes(rules: list[_Rule], built_in: dict[str, _Rule]) -> Iterator[str]:
    for rule in list(rules):
        when, code = rule.get("when", ()), rule["code"]
        if not any(set(_words_of(each.get("stakes"))) == {"high"} for each in when):
            continue
        rest = [{key: each[key] for key in each if key != "stakes"} for each in when]
        for ending, routine in _ROUTINE_WITH_HIGH_STAKES.items():
            if not all(_narrowed(each, {"effect": routine["effect"]}) for each in rest):
                continue
            copy = {**built_in.get(code, {}), **rule, "code": f"{code[:50]}-{ending}"}
            copy["when"] = [*filter(None, rest), routine | {"severity": ["routine"]}]
            rules.append(copy | {"examples": {}})
            for condition in (each for other in rules for each in other.get("when", ())):
                if code in _after(condition):
                    condition["after"] = [*condition["after"], copy["code"]]
            yield f"rule {code}: {copy['code']} covers the high stakes that are now routine"


def _migrate_rule(rule: _Rule) -> Iterator[str]:
    for old, new in _PLACEHOLDERS.items():
        if isinstance(message := rule.get("message"), str):
            text, count = re.subn(rf"(?<!{{){{{old}}}", f"{{{new}}}", message)
            if count:
                rule["message"] = with_line_of(message, text)
                yield f"{{{old}}} in its message is now {{{new}}}"
    for clause, side in (("when", 0), ("unless", 1)):
        migrated = []
        for condition in rule.get(clause, ()):
            conditions = _migrate_condition(condition, side)
            migrated += conditions
            if conditions != [condition]:
                now = " and ".join(map(_shown, conditions)) or "dropped"
                yield f"`{clause}: {_shown(condition)}` is now {now}"
        if rule.get(clause):
            if clause == "when" and not migrated:
                migrated = [dict(_ANY_CHANGE)]
                yield f"nothing is left of its `when`, which is now {_shown(_ANY_CHANGE)}"
            rule[clause] = migrated


def _migrate_condition(condition: dict[str, Any], side: int) -> list[dict[str, Any]]:
    """`side` is 0 under `when`, and 1 under `unless`. The result may be no condition at all."""
    kept = dict(condition)
    replacements: list[_Condition] = []
    for key, written in condition.items():
        facts = [f"{key}:{value}" for value in _words_of(written)]
        if _FACTS.keys().isdisjoint(facts):
            continue
        del kept[key]
        new = [_FACTS[fact][side] if fact in _FACTS else fact for fact in facts]
        if side == 0 and not all(new):
            continue
        if not any(new):
            return []
        pairs = [each.split(":", 1) for each in new if each]
        values = [value for _, joined in pairs for value in joined.split(",")]
        replacements.append({pairs[0][0]: list(dict.fromkeys(values))})
    if len(kept) == len(condition):
        return [condition]
    if side == 0:
        return [each for each in (kept, *replacements) if each]
    return _narrowed(kept, *replacements)


def _words_of(written: Any) -> list[str]:
    """The values of a key, which were not normalized if the key is a retired one."""
    values = written if isinstance(written, list) else [written]
    return " ".join(map(str, values)).lower().replace(",", " ").replace(";", " ").split()


def _narrowed(condition: dict[str, Any], *limits: _Condition) -> list[dict[str, Any]]:
    """The condition within the limits, or none if nothing is left of it."""
    condition = dict(condition)
    for key, values in (pair for limit in limits for pair in limit.items()):
        condition[key] = [each for each in condition.get(key, values) if each in values]
    return [condition] if all(condition.values()) else []


def _shown(condition: dict[str, Any]) -> str:
    """The condition as YAML. A case's values are left out, since a command may hold a secret."""
    parts = (f"{k}: {'…' if k in CASE_KEYS else _listed(v)}" for k, v in condition.items())
    return f"{{{', '.join(parts)}}}"


def _listed(written: Any) -> str:
    words = _words_of(written)
    return words[0] if len(words) == 1 else f"[{', '.join(words)}]"
