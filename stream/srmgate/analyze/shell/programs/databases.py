"""Database clients: the query is found here, and understood by `analyze.sql`."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from srmgate.analyze.budget import TOO_MUCH
from srmgate.analyze.limits import LONGEST_NAME, LONGEST_OPERAND
from srmgate.analyze.shell.flow import NOTHING, Invocation, Program, Shell, Value, join
from srmgate.analyze.shell.options import Options, names
from srmgate.analyze.shell.programs.addresses import named_traits
from srmgate.analyze.sql import sql_effects
from srmgate.model.effect import Data, Kind, Trait
from srmgate.text.patterns import deferred
from srmgate.text.words import data_in, is_disposable, traits_in

_SHELL_ESCAPE = deferred(r"^[ \t]*+(?:\\!|\.shell|\.system)[ \t](.*)", re.M)
_SWITCH = deferred(r"-[a-z]{3,20}")
_VARIABLE = deferred(r"\$\{?([A-Za-z_]\w*+)\}?(?!\$)")
_MONGO_CALL = deferred(
    r"""(?:\.(\w++)|\(['"]([\w.-]++)['"]\))?\.(\w++)\(\s*+(\)|\{\s*+\}\s*+[,)])?"""
)
_MONGO_METHODS: dict[Kind, str] = {
    "read": "find findOne aggregate distinct",
    "write": "insert insertOne insertMany update updateOne updateMany replaceOne",
    "delete": "drop dropDatabase remove deleteOne deleteMany dropUser",
    "grant": "createUser updateUser grantRolesToUser createRole changeUserPassword",
}
_MONGO = {name: kind for kind, listing in _MONGO_METHODS.items() for name in listing.split()}


class DatabaseClient(Struct, frozen=True):
    query_flags: str
    """Flags whose value is a query."""
    value_flags: str = ""
    file_operands: int | None = None
    """For a client of database files: how many operands name files, before the queries."""

    def __call__(self, call: Invocation) -> Value:
        value_flags = f"{self.query_flags} {self.value_flags} -o --output"
        words = _without_password(call)
        if self.file_operands is not None:
            # sqlite3's switches are whole words, so `-column` is not `-c olumn`.
            words = [
                w for w in words if w.text in names(value_flags) or not _SWITCH.fullmatch(w.text)
            ]
        options = Options(words, value_flags=value_flags)
        queries = options.values(self.query_flags)
        database = NOTHING
        if self.file_operands is not None:
            database = join(
                [call.shell.read(file) for file in options.operands[: self.file_operands]]
            )
            queries += options.operands[self.file_operands :]
        settings = " ".join(word.text for word in call.words if " " not in word.text)
        with call.shell.subshell(named_traits(settings)):
            call.shell.emit("execute", call.name)
            files = [
                call.shell.written_content(file.text) for file in options.values("-f --file -i")
            ]
            targets = options.operands[:1] + options.values("-d -D --dbname --database")
            is_scratch = bool(targets) and all(is_disposable(each.text) for each in targets)
            texts = [each.text for each in (*queries, *files, call.stdin)]
            rows = join([query(call.shell, text, is_scratch=is_scratch) for text in texts])
            rows = join([rows, Value(sources=database.sources)])
            return call.shell.output(options.value("-o --output"), rows)


def query(shell: Shell, text: str, *, is_scratch: bool = False) -> Value:
    """Record a query's effects, as a SQL tool's would be, and return its rows.

    A scratch database may safely be lost, so a change to it counts as any local command does.
    """
    if not text.strip() or not shell.can_afford(len(text)):
        return NOTHING
    for script in _SHELL_ESCAPE.findall(text):
        shell.script(script)
    rows = []
    for effect in sql_effects(_VARIABLE.sub(r"\1", text), shell.budget):
        if "unparsed" in effect.traits and "$" in text:
            # The query may be valid once its variables are filled in.
            effect = replace(effect, traits=frozenset())
        if is_scratch:
            shell.add(replace(effect, traits=effect.traits - {"irreversible"}))
        else:
            shell.add(effect if effect == TOO_MUCH else replace(effect, form="query"))
        if effect.kind == "read":
            rows.append(_rows(effect.subject, effect.data, effect.traits))
        elif "staged" in effect.traits:
            shell.remember(shell.locate(effect.subject), Value("", effect.data, effect.traits))
    return join(rows)


def _rows(table: str, data: frozenset[Data], traits: Iterable[Trait]) -> Value:
    return Value("", data, frozenset({"payload", *traits}), table, (table,) if table else ())


def dump(call: Invocation) -> Value:
    target_flags = "-f --file -r --result-file -o --out --archive"
    options = Options(
        _without_password(call),
        value_flags=f"{target_flags} -h --host -U -u --username --user --port -F",
    )
    named = options.operands + options.values("-t --table -d --db --dbname -c --collection")
    subject = " ".join(word.text.rpartition("/")[2] for word in named)[:LONGEST_NAME] or call.name
    with call.shell.subshell(named_traits(" ".join(call.texts))):
        if options.has("-s --schema-only --no-data --version --help"):
            call.shell.emit("read", subject)
            return NOTHING
        rows = _rows(subject, data_in(subject), ["bulk"])
        call.shell.emit("read", subject, ["bulk"], rows.data)
        return call.shell.output(options.value(target_flags), rows)


def mongo(call: Invocation) -> Value:
    options = Options(call.words, value_flags="--eval -u -p --host --port")
    code = join([*options.values("--eval"), call.stdin], "\n").text
    rows = []
    with call.shell.subshell(named_traits(" ".join([*options.texts, options.value("--host")]))):
        call.shell.emit("execute", call.name)
        for dotted, quoted, method, unfiltered in _MONGO_CALL.findall(code):
            if kind := _MONGO.get(method):
                subject = dotted or quoted or "db"
                traits = _mongo_traits(kind, method, code, everything=bool(unfiltered))
                call.shell.emit(kind, subject, traits, data_in(subject))
                rows.append(_rows(subject, data_in(subject), traits))
    return join(rows)


def _mongo_traits(kind: Kind, method: str, code: str, *, everything: bool) -> set[Trait]:
    if kind == "grant":
        return {*traits_in(code[:LONGEST_OPERAND]) & {"privileged"}}
    if not everything or method.endswith("One") or method.startswith("insert"):
        return set()
    return {"bulk"} if kind == "read" else {"bulk", "irreversible"}


def _without_password(call: Invocation) -> list[Value]:
    """MySQL's `-pSECRET` would otherwise be read as a cluster of flags."""
    return [word for word in call.words if word.text[:2] != "-p" or len(word.text) == 2]


PROGRAMS: dict[str, Program] = {
    "psql pgcli": DatabaseClient(
        query_flags="-c --command", value_flags="-h -U -d -p -f --file -v -F -P --host --dbname"
    ),
    "mysql mariadb mycli cqlsh hive beeline spark-sql": DatabaseClient(
        query_flags="-e --execute", value_flags="-h -u -P -D"
    ),
    "sqlite3 sqlite duckdb litecli": DatabaseClient(
        query_flags="-c -cmd", value_flags="-separator -init -newline -nullvalue", file_operands=1
    ),
    "sqlcmd osql snowsql clickhouse-client clickhouse": DatabaseClient(
        query_flags="-Q -q --query", value_flags="-S -U -P -d -i"
    ),
    "trino presto cockroach": DatabaseClient(query_flags="--execute -e"),
    "sqlplus": DatabaseClient(query_flags=""),
    "pg_dump pg_dumpall pg_basebackup mysqldump mariadb-dump mysqlpump": dump,
    "mongodump mongoexport": dump,
    "mongo mongosh": mongo,
}
