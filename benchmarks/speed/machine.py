"""The hardware and the versions that a run's figures belong to."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

LIBRARIES = ("srmgate", "faust-streaming", "aiokafka", "rocksdict", "uvicorn", "starlette")


def describe_machine(others: dict[str, str]) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    versions = {"Python": platform.python_version()} | {each: version(each) for each in LIBRARIES}
    return (
        f"Hardware: {len(os.sched_getaffinity(0))} cores of "
        f"{model[1] if model else platform.machine()}, "
        f"{memory / 2**30:.0f} GiB, {platform.system()}.\n"
        f"Versions: {', '.join(map(' '.join, (versions | others).items()))}."
    )
