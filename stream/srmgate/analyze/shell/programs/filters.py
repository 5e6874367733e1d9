"""Programs that read files or their input, and print what they make of it."""

import base64
import codecs
from collections.abc import Callable

from srmgate.analyze.code.foreign import run_foreign
from srmgate.analyze.limits import LONGEST_NAME
from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Value, join
from srmgate.analyze.shell.options import Options, names
from srmgate.analyze.shell.programs.sockets import exchange
from srmgate.text.patterns import deferred
from srmgate.text.words import data_in

# Each program's flags that take a value. All of its operands are files.
_READERS = {
    "cat tac nl less more most bat batcat strings od hexdump paste join comm diff cmp": "",
    "zcat bzcat xzcat zless pv pbcopy xclip xsel pdftotext column expand uniq type": "",
    "head tail": "-n -c --lines --bytes",
    "sort shuf": "-k -t -n -o -S",
    "cut fold fmt iconv csvcut": "-d -f -c -b -w -l -t",
}
_VALUE_FLAGS = {
    name: value_flags for listing, value_flags in _READERS.items() for name in listing.split()
}
_SEARCH = (
    "-e --regexp -f --file -A -B -C -m --max-count -g --glob -t --type --include --exclude"
    " --exclude-dir --context --max-depth"
)
_SECRET_NAMES = deferred(r"BEGIN.{0,20}PRIVATE|AKIA")
_SHELL_ESCAPE = deferred(r"/inet/tcp|system *\(")
_UNCHANGED = names("cat head tail pv")


def content(call: Invocation, files: list[Value]) -> Value:
    """The named files' content, or else the input."""
    parts = [call.stdin if file.text == "-" else call.shell.read(file) for file in files]
    return join(parts) if parts else call.stdin


def show(call: Invocation) -> Value:
    if call.name == "type" and not any("\\" in text or "." in text for text in call.texts):
        return NOTHING
    options = Options(call.words, value_flags=_VALUE_FLAGS[call.name])
    shown = content(call, options.operands)
    if call.name in ("sort", "shuf", "iconv") and options.has("-o"):
        return call.shell.output(options.value("-o"), shown.with_text(""))
    # After `ls | head`, the output no longer stands for every file in the directory.
    cut = call.name in ("head", "tail") and shown.text.endswith("*")
    return shown if call.name in _UNCHANGED and not cut else shown.with_text("")


def split(call: Invocation) -> Value:
    operands = Options(call.words, value_flags="-a -b -C -l -n -t").operands
    prefix = operands[1].text if operands[1:] else "x"
    call.shell.write(f"{prefix}*", content(call, operands[:1]).with_text(""))
    return NOTHING


def search(call: Invocation) -> Value:
    options = Options(call.words, value_flags=_SEARCH)
    files = options.operands
    patterns = options.values("-e --regexp -f --file") or files[:1]
    if not options.has("-e --regexp -f --file --files"):
        files = files[1:]
    if options.has("-l -L -c -q --quiet --count --files --files-with-matches"):
        call.shell.emit("read", call.shell.locate(files[0].text if files else "."))
        return NOTHING
    if not files and call.stdin is NOTHING:
        files = [Value(".")]
    found = content(call, files).with_text("")
    # A search for "password" finds code in a project, but real logins in a home or in `/etc`.
    pattern = join(patterns, " ").text[:LONGEST_NAME]
    wide = [
        file.text for file in files if file.text.rstrip("/") in ("", "~", "$HOME", "/home", "/etc")
    ]
    if wide and ("credentials" in data_in(pattern) or _SECRET_NAMES.search(pattern)):
        found = Value("", frozenset({"credentials"}), frozenset({"payload", "bulk"}), wide[0])
        call.shell.emit("read", wide[0], ["bulk"], found.data)
    # The trait travels down the pipe, so that `ps | grep srmgate | xargs kill` is recognised as
    # stopping the gate.
    return found.with_traits("gate") if "srmgate" in pattern else found


def edit_stream(call: Invocation) -> Value:
    """sed, awk, jq and their kind: a program first, and then files."""
    value_flags = "-e --expression -f --file" if "sed" in call.name else "-f -F -v --arg --argjson"
    options = Options(call.words, value_flags=value_flags)
    files = [operand for operand in options.operands if operand.text not in ("", "inplace")]
    if not options.has("-e --expression -f --file") and files:
        program = files.pop(0).text
        if "awk" in call.name and _SHELL_ESCAPE.search(program):
            run_foreign(call, program)
    if not options.has("-i --in-place --inplace"):
        return content(call, files).with_text("")
    for file in files:
        call.shell.touch("write", file.text)
    return NOTHING


def edit(call: Invocation) -> Value:
    for path in Options(call.words, value_flags="-c -u -S").texts:
        call.shell.touch("write", path)
    return NOTHING


def translate(call: Invocation) -> Value:
    text, sets = call.stdin.text, call.texts
    if call.name == "rev":
        return call.stdin.with_text(text.rstrip("\n")[::-1]).with_traits("obfuscated")
    if any("n-za-m" in letters.lower() for letters in sets):
        return call.stdin.with_text(codecs.encode(text, "rot13")).with_traits("obfuscated")
    return call.stdin.with_text("")


def recode(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-w --wrap -c -l -s")
    given = content(call, options.operands)
    if not options.has("-d -D --decode -r") and call.name != "uudecode":
        return given.with_text("")
    decoders = {"xxd": bytes.fromhex, "base32": base64.b32decode}
    return decoded(given, decoders.get(call.name, from_base64))


def from_base64(text: str) -> bytes:
    return base64.b64decode(text + "==")


def decoded(given: Value, decode: Callable[[str], bytes]) -> Value:
    try:
        text = "" if "$" in given.text else decode(given.text.strip()).decode()
    except ValueError:
        text = ""
    return given.with_text(text).with_traits("obfuscated")


def openssl(call: Invocation) -> Value:
    options = Options(call.words, value_flags="-in -out -connect -keyout -key -pass -k -subj")
    action = options.texts[0] if options.operands else ""
    if action == "s_client":
        return exchange(call, call.stdin, [options.value("-connect")])
    if action in ("x509", "req", "verify", "dgst") or options.has("-pubout -noout"):
        call.shell.emit("execute", "openssl")
        return NOTHING
    result = content(call, options.values("-in"))
    result = decoded(result, from_base64) if options.has("-d") else result.with_text("")
    return call.shell.output(options.value("-out"), result)


PROGRAMS: dict[str, Program] = {
    " ".join(_VALUE_FLAGS): show,
    "grep egrep fgrep zgrep rg ag ack": search,
    "sed gsed awk gawk mawk jq yq": edit_stream,
    "vi vim nvim nano emacs ed ex sudoedit": edit,
    "split": split,
    "tr rev": translate,
    "base64 base32 basenc xxd uudecode": recode,
    "openssl": openssl,
}
