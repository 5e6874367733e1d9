"""Containers' commands as plain processes. Only their paths and addresses are changed."""

import os
import re
import socket
import ssl
import subprocess
import sys
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from tests.worker.deployment import PATIENCE_SECONDS, ROOT, eventually

_DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def image_says(instruction: str) -> str:
    return re.findall(rf"^{instruction} (.*)", _DOCKERFILE, re.MULTILINE)[-1]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as bound:
        return bound.getsockname()[1]


def get(url: str, token: str = "", ca: Path | None = None) -> tuple[int, str]:
    """Status 0 while nothing listens."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        connection = HTTPSConnection(parts.netloc, context=ssl.create_default_context(cafile=ca))
    else:
        connection = HTTPConnection(parts.netloc)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        connection.request("GET", url.partition(parts.netloc)[2], headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode()
    except ConnectionError:
        return 0, ""
    finally:
        connection.close()


def translated(text: str, places: dict[str, object]) -> str:
    """In one pass and longest first, so that nothing is replaced twice."""
    pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{pattern})", lambda found: str(places[found[0]]), text)


class Container:
    """It gets the image's variables and its own, and none of the test's."""

    def __init__(self, folder: Path, command, variables, places, working_dir="") -> None:
        self._places = places | {"0.0.0.0": "127.0.0.1"}
        self._command = command
        self._log = folder / "log"
        self.root = folder / "root"
        self.root.mkdir(parents=True)
        self._cwd = translated(working_dir, places) or self.root
        given = dict(each.split("=") for each in image_says("ENV").split()) | variables
        self._variables = {name: translated(value, self._places) for name, value in given.items()}
        self._variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self._variables["HOME"] = str(self.root)

    def __enter__(self) -> "Container":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = self._run(self._command, log)

    def stop(self) -> None:
        self._process.terminate()
        assert self._process.wait(PATIENCE_SECONDS) == 0, self.log()

    def succeeds(self, command: list[str]) -> bool:
        return self._run(command, subprocess.DEVNULL).wait() == 0

    def log(self) -> str:
        return self._log.read_text()

    def until(self, condition) -> None:
        def holds() -> bool:
            assert self._process.poll() is None, self.log()
            return condition()

        eventually(holds, self.log)

    def _run(self, command: list[str], output) -> subprocess.Popen:
        words = [translated(word, self._places) for word in command]
        return subprocess.Popen(
            words, cwd=self._cwd, env=self._variables, stdout=output, stderr=output
        )
