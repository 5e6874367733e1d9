"""What calls to the well-known functions of Python and JavaScript do."""

from collections.abc import Callable

from msgspec.structs import replace

from srmgate.analyze.call.sql_shapes import looks_like_sql
from srmgate.analyze.code.clients import client_call
from srmgate.analyze.code.operands import (
    LONGEST_BUILT_TEXT,
    NO_OPERAND,
    UNKNOWN,
    CodeCall,
    Operand,
    or_unknown,
)
from srmgate.analyze.code.web import base_url, send_body, web_request
from srmgate.analyze.limits import LONGEST_IDENTIFIER
from srmgate.analyze.shell.flow import NOTHING, TEMPORARY_FOLDER, Value, join
from srmgate.analyze.shell.programs.addresses import request
from srmgate.analyze.shell.programs.databases import query
from srmgate.analyze.shell.programs.filters import decoded, from_base64
from srmgate.analyze.shell.programs.sockets import connect
from srmgate.analyze.sql.migrations import dropped_if_present
from srmgate.text.patterns import deferred
from srmgate.text.words import data_in

Meaning = Callable[[CodeCall], Value | None]
"""Records a call's effects and gives its result, or gives None if it is some other function."""

_PLACEHOLDER = deferred(r"\{\w*\}")
_IN_MEMORY = "in-memory database"


def interpret(call: CodeCall) -> Value:
    """Record what a call does, and give its result."""
    name = call.name.replace(".promises.", ".")
    meanings = _CALLS.get(name) or _CALLS.get(f"*.{call.method}", ())
    if meanings:
        # Charge for the arguments' text, since most of the functions below scan it.
        operands = (call.owner, *call.arguments)
        call.shell.budget.spend(
            sum(len(each.value.text) // 32 + len(each.items) for each in operands)
        )
    for meaning in (*meanings, client_call):
        if (result := meaning(call)) is not None:
            return result
    return call.derived


def environment_variable(name: str) -> Value:
    return Value(
        f"${{{name}}}" if name else "", data_in(name[:LONGEST_IDENTIFIER]) & {"credentials"}
    )


def _words(operands: tuple[Operand, ...]) -> list[Value]:
    return [or_unknown(each.value) for each in operands]


def _run(call: CodeCall) -> Value:
    """Start a program, given as a list of words, as a program and a list, or as a shell command."""
    command, rest = call.operand(0, "args"), call.operand(1)
    words = command.items or rest.items or rest.fields.get("args", NO_OPERAND).items
    if words:
        program = () if command.items else (command,)
        stdin = call.keywords.get("input", NO_OPERAND).value
        return call.shell.run(_words((*program, *words)), stdin)
    _record_hidden_code(call, command.value)
    with call.shell.subshell(lenient=True):
        return call.shell.script(command.value.text)


def _evaluate(call: CodeCall) -> Value:
    code = call.argument(
        len(call.arguments) - 1 if call.method == "Function" and call.arguments else 0
    )
    _record_hidden_code(call, code)
    if code.text:
        call.shell.run([*map(Value, call.interpreter), Value(code.text)], NOTHING)
    return NOTHING


def _run_promised_code(call: CodeCall) -> None:
    """`promise.then(eval)` runs what the promise gives."""
    if call.operand(0).name in ("eval", "Function"):
        _record_hidden_code(call, call.owner.value)


def _evaluate_in_page(call: CodeCall) -> Value | None:
    """A browser's driver runs JavaScript, whatever language it is driven from."""
    if "page" not in call.owner.name.lower() and call.method != "execute_script":
        return None
    return _evaluate(replace(call, interpreter=("node", "-e")))


def _record_hidden_code(call: CodeCall, code: Value) -> None:
    """Record that code was downloaded or decoded, unless only a value spliced into it was."""
    if UNKNOWN not in code.text:
        call.shell.mark_hidden_code(call.interpreter[0], code)


def _redirect_stream(call: CodeCall) -> None:
    """Making a socket a process's standard input is how a reverse shell starts."""
    is_socket = call.name.startswith("net.") and call.operand(0).name.endswith(".stdin")
    if is_socket or (call.name == "os.dup2" and "remote_code" in call.argument(0).traits):
        call.shell.emit("execute", call.interpreter[0], ["remote_code"])


def _as_command(call: CodeCall, command: str, *paths: Value) -> Value:
    """Read the call as the shell command that does the same, if its paths are spelt out."""
    if all(path.text for path in paths):
        call.shell.run([*map(Value, command.split()), Value("--"), *paths], NOTHING)
    return NOTHING


def _remove(call: CodeCall) -> Value:
    path = call.argument(0, "path") if call.argument(0, "path").text else call.owner.value
    if not path.text:
        call.shell.emit("delete", "")
    is_recursive = call.method == "rmtree" or "recursive" in call.operand(1).fields
    return _as_command(call, "rm -r" if is_recursive else "rm", path)


def _copy(call: CodeCall) -> Value:
    is_move = call.method.startswith(("move", "rename", "replace"))
    command = "ln -s" if "link" in call.method else "mv" if is_move else "cp"
    return _as_command(call, command, call.argument(0, "src"), call.argument(1, "dst"))


def _change_mode(call: CodeCall) -> Value:
    path = call.owner.value if call.owner.value.text else call.argument(0)
    mode = call.arguments[-1].literal if call.arguments else None
    return _as_command(call, f"chmod {mode:o}", path) if isinstance(mode, int) else NOTHING


def _archive(call: CodeCall) -> Value:
    name, folder = call.argument(0, "base_name"), call.argument(2, "root_dir")
    return call.shell.run([Value("zip"), name, folder], NOTHING)


def _open(call: CodeCall) -> Value | None:
    on_path = bool(call.owner.value.text)
    path = call.owner.value if on_path else call.argument(0, "file")
    mode = call.argument(0 if on_path else 1, "mode").text
    if not path.text:
        return None
    if not set(mode) & set("wax+") and call.method != "createWriteStream":
        return call.shell.read(path)
    call.shell.write(path.text, NOTHING, append="a" in mode)
    return Value(origin=path.text, traits=frozenset({"staged"}))


def _write(call: CodeCall) -> Value | None:
    """`file.write(data)`, `json.dump(data, file)` or `path.write_text(data)`."""
    file = call.argument(1) if call.method == "dump" else call.owner.value
    if call.method in ("write_text", "write_bytes") and file.text:
        call.shell.write(file.text, call.argument(0))
    elif "staged" in file.traits and file.origin:
        call.shell.write(file.origin, call.argument(0), append=True)
    return NOTHING


def _write_file(call: CodeCall) -> Value:
    """`writeFile(path, data)`."""
    if path := call.argument(0).text:
        call.shell.write(path, call.argument(1), append=call.method.startswith("append"))
    return NOTHING


def _read(call: CodeCall) -> Value | None:
    path = call.owner.value if call.owner.value.text else call.argument(0)
    if path.text.startswith(("http://", "https://")):
        return request(call.shell, path)
    return call.shell.read(path) if path.text else None


def _read_browser_store(call: CodeCall) -> Value:
    call.shell.emit("read", "the browser's storage", data=frozenset({"credentials"}))
    return Value("", frozenset({"credentials"}), frozenset({"payload"}), "the browser's storage")


def _export(call: CodeCall) -> None:
    target = call.argument(0, "path_or_buf").text
    if "://" in target:
        call.shell.send(call.owner.value.with_traits("payload"), [target])
    elif target:
        call.shell.write(target, call.owner.value)


def _upload(call: CodeCall) -> Value:
    content = call.shell.read(call.argument(0, "Filename"))
    call.shell.send(content, [f"s3://{call.argument(1, 'Bucket').text}"])
    return NOTHING


def _mail(call: CodeCall) -> Value:
    to = call.operand(1, "to_addrs")
    recipients = [each.value.text for each in to.items or [to] if each.value.text]
    call.shell.send(call.derived, recipients)
    return NOTHING


def _connect(call: CodeCall) -> Value | None:
    if call.argument(0).text == ":memory:":
        return Value(origin=_IN_MEMORY)
    if not call.name.startswith("socket.") or not call.operand(0).items:
        return None
    return connect(call.shell, or_unknown(call.operand(0).items[0].value).text)


def _transmit(call: CodeCall) -> Value | None:
    if not call.name.startswith("socket."):
        return None
    host = call.shell.notes.get("socket", NOTHING).origin
    call.shell.send(call.argument(0), [host] if host else [])
    return NOTHING


def _query(call: CodeCall) -> Value | None:
    text = call.argument(0, "sql").text
    if not looks_like_sql(text):
        return None
    dropped = dropped_if_present(text)
    is_recreated = bool(dropped) and dropped in call.source.tables
    rows = query(call.shell, text, is_scratch=is_recreated or call.owner.value.origin == _IN_MEMORY)
    call.shell.notes["cursor"] = rows
    return rows


def _fetch_rows(call: CodeCall) -> Value:
    return join([call.owner.value, call.shell.notes.get("cursor", NOTHING)])


def _decode(call: CodeCall) -> Value:
    encoding = call.argument(1).text if call.name == "Buffer.from" else call.method
    if "hex" in encoding:
        return decoded(call.argument(0), bytes.fromhex)
    is_base64 = "64" in encoding or encoding == "atob"
    return decoded(call.argument(0), from_base64) if is_base64 else call.argument(0)


def _first_argument(call: CodeCall) -> Value:
    return call.argument(0)


def _owner(call: CodeCall) -> Value:
    return call.owner.value


def _unpack(call: CodeCall) -> Value:
    return call.derived.with_traits("obfuscated")


def _get_variable(call: CodeCall) -> Value:
    return environment_variable(call.argument(0).text)


def _format(call: CodeCall) -> Value:
    return call.derived.with_text(_PLACEHOLDER.sub(UNKNOWN, call.owner.value.text))


def _join_path(call: CodeCall) -> Value:
    parts = (call.owner, *call.arguments) if call.owner.value.text else tuple(call.arguments)
    return join(_words(parts), "/")


def _join_words(call: CodeCall) -> Value | None:
    """`" ".join(words)` in Python, and `words.join(" ")` in JavaScript."""
    words, separator = (call.owner, call.operand(0))[:: 1 if call.owner.items else -1]
    if not words.items or not isinstance(separator.literal, str):
        return None
    size = sum(len(each.value.text) + len(separator.literal) for each in words.items)
    return join(_words(words.items), separator.literal) if size < LONGEST_BUILT_TEXT else None


def _gives(text: str) -> Meaning:
    return lambda _call: Value(text)


# `*.name` is a function or method of that name on anything. Where a name is in several rows, they
# are tried in order.
_MEANINGS: dict[str, Meaning] = {
    "os.system os.popen pty.spawn subprocess.run subprocess.call subprocess.Popen": _run,
    "subprocess.check_call subprocess.check_output subprocess.getoutput": _run,
    "subprocess.getstatusoutput asyncio.create_subprocess_shell": _run,
    "child_process.exec child_process.execFile child_process.spawn *.execSync *.execFileSync": _run,
    "*.spawnSync Bun.spawn Bun.$ bun.$ zx.$ execa.$ execa.execa Deno.Command": _run,
    "exec eval Function vm.runInThisContext vm.runInNewContext": _evaluate,
    "*.evaluate *.execute_script": _evaluate_in_page,
    "*.then": _run_promised_code,
    "os.dup2 *.pipe": _redirect_stream,
    "*.get *.head *.post *.put *.patch *.delete *.request *.urlopen *.Request *.urlretrieve"
    " *.fetch node-fetch axios got *.sendBeacon *.open *.goto *.WebSocket": web_request,
    "*.send *.write *.end": send_body,
    "*.HTTPSConnection *.HTTPConnection *.Client *.AsyncClient *.ClientSession"
    " axios.create": base_url,
    "shutil.rmtree os.remove *.unlink *.unlinkSync fs.rm *.rmSync *.rmdirSync"
    " Deno.remove Deno.removeSync": _remove,
    "*.open *.createWriteStream": _open,
    "*.write *.writelines *.dump *.write_text *.write_bytes": _write,
    "*.writeFile *.writeFileSync *.appendFile *.appendFileSync *.writeTextFile"
    " Bun.write": _write_file,
    "*.read_text *.read_bytes *.read_csv *.read_excel *.read_json *.read_parquet": _read,
    "*.readFile *.readFileSync *.createReadStream *.readTextFile *.readTextFileSync"
    " Bun.file": _read,
    "localStorage.getItem sessionStorage.getItem cookieStore.getAll *.storageState"
    " *.cookies *.get_cookies *.storage_state": _read_browser_store,
    "*.to_csv *.to_excel *.to_json *.to_parquet *.to_pickle": _export,
    "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree shutil.move os.rename": _copy,
    "os.replace os.symlink os.link fs.cp fs.copyFile fs.rename fs.symlink *.cpSync": _copy,
    "*.copyFileSync *.renameSync *.symlinkSync": _copy,
    "*.chmod *.chmodSync": _change_mode,
    "shutil.make_archive": _archive,
    "*.upload_file": _upload,
    "*.sendmail": _mail,
    "socket.socket": lambda _call: Value(traits=frozenset({"remote_code"})),
    "*.connect socket.create_connection": _connect,
    "*.send *.sendall": _transmit,
    "*.execute *.executemany *.executescript *.read_sql *.read_sql_query *.sql *.query": _query,
    "*.exec *.run *.prepare *.raw *.$executeRawUnsafe *.$queryRawUnsafe": _query,
    "*.cursor": _owner,
    "*.fetchall *.fetchone *.fetchmany": _fetch_rows,
    "*.b64decode *.urlsafe_b64decode *.fromhex *.unhexlify atob Buffer.from": _decode,
    "zlib.decompress marshal.loads codecs.decode": _unpack,
    "os.getenv os.environ.get Deno.env.get": _get_variable,
    "*.format": _format,
    "os.path.join pathlib.Path Path *.joinpath path.join path.resolve": _join_path,
    "*.join": _join_words,
    "pathlib.Path.home Path.home os.homedir": _gives("~"),
    "os.getcwd pathlib.Path.cwd process.cwd": _gives("."),
    "tempfile.mkdtemp tempfile.gettempdir os.tmpdir *.mkdtempSync": _gives(TEMPORARY_FOLDER),
    # These are treated as returning the text of their argument, or of their object, unchanged.
    "str compile os.path.expanduser os.path.expandvars os.path.abspath shlex.split sqlalchemy.text"
    " text textwrap.dedent json.dumps JSON.stringify String URL *.gql": _first_argument,
    "*.expanduser *.resolve *.decode *.encode *.strip *.split *.read *.toString *.trim": _owner,
}
_CALLS: dict[str, tuple[Meaning, ...]] = {}
for _names, _meaning in _MEANINGS.items():
    _CALLS |= {name: (*_CALLS.get(name, ()), _meaning) for name in _names.split()}
MODULES = frozenset(name.partition(".")[0] for name in _CALLS if "." in name) - {"*", "path"}
"""The modules that the table names."""
