"""Methods of the client libraries of services, read by their names as tools are.

Everyday code is full of names such as `remove`, `drop` and `clear`. So a method is read only if its
object is known to be a client, or if its name leaves no doubt, as `delete_namespace` does.
"""

from typing import Any

from msgspec.structs import replace

from srmgate.analyze.code.operands import NO_OPERAND, UNKNOWN, CodeCall, Operand
from srmgate.analyze.limits import LONGEST_ARGUMENT, LONGEST_NAME
from srmgate.analyze.operations import operation_effects
from srmgate.analyze.shell.flow import NOTHING, Value
from srmgate.analyze.shell.programs.addresses import named_traits
from srmgate.model.effect import Effect, Trait
from srmgate.text.patterns import deferred
from srmgate.text.words import is_disposable, split_words

# Libraries, and the names that programs give to their clients.
_SERVICES = (
    "boto3|aioboto3|aws-sdk|ec2|s3|iam|rds|azure|google.cloud|googleapiclient|googleapis|kubernetes"
    "|k8s|docker|dockerode|hvac|redis|ioredis|valkey|pymongo|mongodb|elasticsearch|supabase|prisma"
    "|firebase_admin|firebase-admin|github|gitlab|octokit|jira|stripe|twilio|sendgrid|nodemailer"
    "|slack_sdk|slack|huggingface_hub"
)
_DESTROYS_A_STORE = (
    r"(?i:flush_?(?:db|all)|(?:delete|drop|destroy|purge|terminate)_?(?:namespaced_?)?"
    r"(?:namespace|bucket|database|(?:db_?)?cluster|db_?instance|instance|repo(?:sitory)?|snapshot"
    r"|(?:persistent_?)?volume(?:_?claim)?)s?)"
)
CLIENT_WORDS = f"{_SERVICES}|{_DESTROYS_A_STORE}"
"""A pattern of words. This module can find nothing in code that contains none of them."""

_CLIENT = deferred(rf"(?:self\.|this\.|@)?(?:{_SERVICES})(?:_client|Client)?[./]")
_IS_GRAVE = deferred(_DESTROYS_A_STORE)
_ERASES_EVERYTHING = deferred(r"(?i)flush_?(?:db|all)|drop(?:_?(?:collection|database))?")
# A client's results are lists, strings and dictionaries, and these are their methods.
_BUILT_IN = deferred(
    r"get|add|append|extend|pop|push|clear|copy|sort|split|replace|format|count|find|index|read"
    r"|keys|items|values|lower|upper|strip|join|json|decode|startswith|endswith|includes|slice"
    r"|write|close|send|map|filter|then|catch|set|setdefault|client|resource|execute|promise"
)
_LISTING = deferred(r"\.(?:list|describe|scan|search|find|keys|json)")
_AWS_SERVICE = deferred(
    r"(?:aws |@aws-sdk/client-|(?:self\.)?(?=(?:ec2|iam|rds)\.))([a-z\d-]{2,40})"
)
_GETTER = deferred(r"^get_?")


def client_call(call: CodeCall) -> Value | None:
    """Record what a client's method does, and give its result. None for any other call."""
    if call.name.startswith("boto3.") and call.method == "client":
        return Value(origin=f"aws {call.argument(0, 'service_name').text}")
    # A function that is imported from such a library is most often one of its local helpers.
    is_operation = call.owner is not NO_OPERAND or call.method.endswith("Command")
    is_client = is_operation and _CLIENT.match(call.name)
    # If the program has a function of this name, its body shows what it does.
    if not is_client and (
        not _IS_GRAVE.fullmatch(call.method) or call.method in call.source.functions
    ):
        return None
    arguments = _arguments(call)
    if (output := _as_aws_command(call, arguments)) is not None:
        return output
    settings = " ".join(each for each in arguments.values() if isinstance(each, str))
    production = named_traits(settings) | (call.owner.value.traits & {"production"})
    result = call.derived.with_traits(*production)
    for effect in _effects(call, arguments):
        if effect.kind == "send" or (effect.kind == "write" and effect.destinations):
            effect = replace(effect, data=effect.data | result.data, sources=result.sources)
            effect = replace(effect, traits=effect.traits | result.carried)
        call.shell.add(effect, production)
        if effect.kind == "read" and effect.data:
            result = replace(result, data=result.data | effect.data).with_traits("payload")
    return result


def _as_aws_command(call: CodeCall, arguments: dict[str, Any]) -> Value | None:
    """Read a call to AWS as the `aws` command, whose operations and options have the same names.

    S3 is left out, because its commands take files where its methods take content.
    """
    service = _AWS_SERVICE.match(call.owner.value.origin) or _AWS_SERVICE.match(call.name)
    if not service or service[1] == "s3" or not (operation := _operation_name(call)):
        return None
    words = ["aws", service[1], "-".join(split_words(operation))]
    for name, value in arguments.items():
        values = value if isinstance(value, list) else [value]
        words += ["--" + "-".join(split_words(name)), *(str(each) or UNKNOWN for each in values)]
    return call.shell.run([Value(word) for word in words], NOTHING).with_text("")


def _effects(call: CodeCall, arguments: dict[str, Any]) -> list[Effect]:
    has_no_filter = call.argument(0).text == "{}" or not (call.arguments or call.keywords)
    deletes_all = call.method in ("delete_many", "deleteMany") and has_no_filter
    if deletes_all or _ERASES_EVERYTHING.fullmatch(call.method):
        subject = call.argument(0).text[:LONGEST_NAME].strip("{}") or call.name
        traits: set[Trait] = {"bulk"} if is_disposable(subject) else {"bulk", "irreversible"}
        return [Effect("delete", traits=frozenset(traits), subject=subject)]
    if not (name := _operation_name(call)):
        return []
    effects = operation_effects(name, arguments, call.shell.budget)
    return [each for each in effects if each.traits.isdisjoint(("unknown", "internal"))]


def _operation_name(call: CodeCall) -> str:
    """The call as the name of a tool, or nothing if it only makes or handles a local object."""
    *owners, method = call.name.split(".")
    if method[:1].isupper():
        # The AWS SDK for JavaScript has a class for each operation.
        return method.removesuffix("Command") if method.endswith("Command") else ""
    if _BUILT_IN.fullmatch(method) or _LISTING.search(call.owner.name):
        return ""
    if method.isalpha() and method.islower() and len(owners) > 1:
        # In `github.get_repo(name).delete()` the object is named before the verb.
        return f"{method}_{_GETTER.sub('', owners[-1])}"
    return method


def _arguments(call: CodeCall) -> dict[str, Any]:
    """The call's arguments by name. The first, if it has no name, most often names the object."""
    named = {"name": call.arguments[0]} if call.arguments and not call.arguments[0].fields else {}
    for each in call.arguments:
        named |= each.fields
    call.shell.budget.spend(len(named))
    return {name: _as_data(each, 2) for name, each in (named | dict(call.keywords)).items()}


def _as_data(operand: Operand, depth: int) -> Any:
    if operand.items and depth:
        return [_as_data(each, depth - 1) for each in operand.items[:8]]
    if operand.fields and depth:
        fields = zip(operand.fields.items(), range(8), strict=False)
        return {name: _as_data(each, depth - 1) for (name, each), _ in fields}
    return (
        operand.literal
        if isinstance(operand.literal, int)
        else operand.value.text[:LONGEST_ARGUMENT]
    )
