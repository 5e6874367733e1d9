"""Python source."""

import ast
import threading
import warnings

from srmgate.analyze.code.tracer import Tracer, is_worth_parsing
from srmgate.analyze.shell.flow import NOTHING, Invocation, Value

_FILE_NAME = "<code under review>"
# In CPython 3.11 the parser's depth counter is shared between threads.
_parsing = threading.Lock()
warnings.filterwarnings("ignore", module=_FILE_NAME)


def run_python(call: Invocation, source: str) -> Value | None:
    """Record the effects of the code, and give what it may print. None if it is not Python."""
    if not is_worth_parsing(call, source):
        return NOTHING
    lines = source.strip("\n").split("\n")
    margin = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    try:
        with _parsing:
            tree = ast.parse("\n".join(line.removeprefix(margin) for line in lines), _FILE_NAME)
    except (SyntaxError, ValueError):
        return None
    except (RecursionError, MemoryError):
        # The interpreter that runs the code may have a higher limit than this one.
        call.shell.mark_unparsed("code that nests too deeply")
        return NOTHING
    return Tracer(call, source, interpreter=("python", "-c")).run(tree.body)
