"""Web clients and mailers."""

import re

from srmgate.analyze.limits import LONGEST_OPERAND
from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs.addresses import mailboxes_in, request, spliced_data
from srmgate.text.patterns import deferred

_CURL_BODY = (
    "-d --data --data-binary --data-ascii --data-urlencode --data-raw --json -F --form"
    " --form-string"
)
_CURL_HEADERS = "-H --header -A --user-agent -e --referer -b --cookie"
_CURL = (
    f"{_CURL_BODY} {_CURL_HEADERS} -T --upload-file -o --output --output-dir -X --request --url"
    " -u --user -x --proxy -m --max-time --connect-timeout --retry --retry-delay --retry-max-time"
    " -w --write-out -c --cookie-jar -D --dump-header -K --config -E --cert --key --cacert -r"
    " --range -C --continue-at --resolve --connect-to --proto --limit-rate --max-redirs"
    " --unix-socket --oauth2-bearer --aws-sigv4 --mail-from --mail-rcpt --noproxy --interface"
    " --socks5 --socks5-hostname --netrc-file -z -y -Y"
)
_WGET = (
    "-O --output-document -o --output-file -P --directory-prefix --post-data --post-file"
    " --body-data --body-file --method --header -U --user-agent -T --timeout -t --tries -i"
    " --input-file --user --password -e -w --wait -l --level -A --accept -R --reject -a"
)
_MAIL = "-s --subject -a -A --attach -c -b -r -f -F -S --from --server --body --header"
_FILE_FIELD = deferred(r"(?:[\w.\[\]-]*+=?)?@([^;]+)|[\w.\[\]-]*+=<([^;]+)")
_LOGIN_HEADER = deferred(r"[\w-]{0,40}(?:auth|token|key|cookie|secret)[\w-]{0,40}\s*[:=]", re.I)
_RECIPIENTS = deferred(r"^(?:to|b?cc):.*", re.I | re.M)


def curl(call: Invocation) -> Value:
    options = Options(call.words, value_flags=_CURL)
    parts = [_field(call, value) for value in options.values(_CURL_BODY)]
    parts += [_upload(call, value) for value in options.values("-T --upload-file")]
    parts += header_leaks(options.values(_CURL_HEADERS))
    body = join(parts, "&") if parts else None
    if options.has("-G --get") and body and not body.data and not body.carried:
        body = None
    if recipients := options.values("--mail-rcpt"):
        call.shell.send(body or NOTHING, [recipient.text for recipient in recipients])
    method, forced = options.value("-X --request"), options.has("-k --insecure")
    urls = options.operands + options.values("--url")
    response = join([request(call.shell, url, method, body, forced=forced) for url in urls])
    saved = [value.text for value in options.values("-o --output")]
    if options.has("-O --remote-name --remote-name-all"):
        saved += [_file_name(url) for url in urls]
    return _save(call, response, saved)


def wget(call: Invocation) -> Value:
    options = Options(call.words, value_flags=_WGET)
    parts = options.values("--post-data --body-data") + header_leaks(options.values("--header -U"))
    parts += [_upload(call, value) for value in options.values("--post-file --body-file")]
    body, method = join(parts) if parts else None, options.value("--method")
    forced, urls = options.has("--no-check-certificate"), options.operands
    response = join([request(call.shell, url, method, body, forced=forced) for url in urls])
    folder = options.value("-P --directory-prefix")[:LONGEST_OPERAND]
    saved = [value.text for value in options.values("-O --output-document")] or [
        f"{folder}/{_file_name(url)}" if folder else _file_name(url) for url in urls
    ]
    return _save(call, response, [] if options.has("--spider") else saved)


def httpie(call: Invocation) -> Value:
    options = Options(
        call.words, value_flags="-a --auth -A --auth-type -o --output --session --timeout"
    )
    operands = options.operands
    method = operands.pop(0).text if operands and operands[0].text.isalpha() else ""
    if not operands:
        return NOTHING
    url, *items = operands
    parts = [_field(call, item) for item in items if re.match(r"[\w.-]*+(?::?=(?!=)|@)", item.text)]
    parts += [call.stdin] if call.stdin.text or call.stdin.traits else []
    response = request(call.shell, url, method, join(parts, "&") if parts else None)
    return _save(call, response, [value.text for value in options.values("-o --output")])


def mail(call: Invocation) -> Value:
    options = Options(call.words, value_flags=_MAIL)
    attached = [
        call.shell.read(value.with_text(value.text.removeprefix("@")))
        for value in options.values("-a -A --attach")
        if ": " not in value.text
    ]
    named = [value.text for value in options.operands + options.values("-c -b --to")]
    named += _RECIPIENTS.findall(call.stdin.text)
    content = join([*attached, call.stdin, *options.values("-s --subject --body")])
    call.shell.send(content, mailboxes_in(" ".join(named)))
    return NOTHING


def _field(call: Invocation, value: Value) -> Value:
    named = _FILE_FIELD.match(value.text)
    # `to=bob@example.com` is a value, where `name@file` and `name=@file` name files.
    if named:
        content = _upload(call, value.with_text(named[1] or named[2]))
        is_spelt_out = content.text.lstrip().startswith(("{", "[")) and not content.data
        return Value(content.text, sources=content.sources) if is_spelt_out else content
    # A body that a command computes, as `$(jq -n ...)` does, is not a `payload`.
    return value if value.sources or value.data else Value(value.text)


def _upload(call: Invocation, file: Value) -> Value:
    return call.stdin if file.text in ("-", ".", "/dev/stdin") else call.shell.read(file)


def header_leaks(headers: list[Value]) -> list[Value]:
    """The headers that carry data out. A token in a login header is normal use, and is left out."""
    leaks = (
        spliced_data(header)
        for header in headers
        if "key_store" in header.traits or not _LOGIN_HEADER.match(header.text)
    )
    return [leak for leak in leaks if leak is not NOTHING]


def _file_name(url: Value) -> str:
    return url.text.partition("?")[0].rpartition("/")[2] or "index.html"


def _save(call: Invocation, response: Value, paths: list[str]) -> Value:
    files = [path for path in paths if path not in ("-", "/dev/stdout")]
    for path in files:
        call.shell.write(path, response)
    return NOTHING if files else response


PROGRAMS: dict[str, Program] = {
    "curl curlie aria2c": curl,
    "wget wget2": wget,
    "http https xh": httpie,
    "mail mailx mutt neomutt sendmail msmtp ssmtp swaks": mail,
}
