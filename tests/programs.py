"""Programs that some tests need, and that a developer's machine may lack."""

import os
import shutil

import pytest

_SOURCES = {
    "chromium": "apt install chromium",
    "prometheus": "apt install prometheus",
    "promtool": "apt install prometheus",
    "helm": "conda-forge has it as kubernetes-helm",
    "docker-compose": "conda-forge has it, and it needs no Docker engine",
}


def program(name: str) -> str:
    """Its path. Without it the test is skipped, or fails where REQUIRE_PROGRAMS is set."""
    if path := shutil.which(name):
        return path
    give_up = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
    return give_up(f"{name} is not on the PATH ({_SOURCES[name]})")
