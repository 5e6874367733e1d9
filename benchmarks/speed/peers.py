"""Install each product that we compare with, at a pinned version, in its own environment."""

import os
import subprocess
import sys
import sysconfig
import tarfile
import venv
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from filelock import FileLock

from benchmarks.speed.bench import Bench, BenchmarkError
from benchmarks.speed.processes import REPOSITORY, SOURCES, Command

PRISMOR = "prismor==1.68.3"
MICROSOFT = "agent-governance-toolkit-core==5.0.0"
INVARIANT = "invariant-ai==0.3.5"
QUIX = "quixstreams==3.28.1"
BASELINE = "1e23b50"


def python_with(bench: Bench, peer: str) -> Command:
    name, version = peer.split("==")
    bench.versions[name] = version
    folder = _environment(f"{name}-{version}", lambda: [peer])
    python = folder / "bin" / "python"
    if peer != QUIX:
        return [python]
    # The Quix worker imports our engine, so our libraries are put on its path, after its own.
    own = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
    return _with_path(python, *SOURCES, own, sysconfig.get_path("purelib"))


def baseline_python(bench: Bench) -> Command:
    """A Python that has srmgate as it was at `BASELINE`, with the libraries of that commit."""

    def requirements() -> Command:
        source = bench.folder()
        with tarfile.open(fileobj=BytesIO(_archive(BASELINE))) as archive:
            archive.extractall(source, filter="data")
        return ["--constraint", source / "requirements.lock", source]

    folder = _environment(f"srmgate-{BASELINE}", requirements)
    # The other programs have today's source on their path, where it would hide the baseline.
    return _with_path(folder / "bin" / "python", REPOSITORY)


def _with_path(python: Path, *folders: str | Path) -> Command:
    return ["env", f"PYTHONPATH={os.pathsep.join(map(str, folders))}", python]


def _archive(commit: str) -> bytes:
    done = subprocess.run(["git", "-C", REPOSITORY, "archive", commit], capture_output=True)
    if done.returncode:
        raise BenchmarkError(
            f"{REPOSITORY}: the baseline is commit {commit}, which is not in this copy. "
            "Run `git fetch --unshallow`, or use a full clone"
        )
    return done.stdout


def _environment(name: str, requirements: Callable[[], Command]) -> Path:
    """The folder of a virtual environment, which is kept for later runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "srmgate", "peers")
    folder = cache / f"{name}-{sys.implementation.cache_tag}"
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            pip = [folder / "bin" / "python", "-I", "-m", "pip", "install", "-q", *requirements()]
            print(f"Installing {folder}, once.", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            if subprocess.run(pip, stdout=sys.stderr).returncode:
                raise BenchmarkError(f"pip cannot install {name}")
            (folder / "installed").touch()
    return folder
