"""The guides' commands, run in order in one shell, print what the guides show."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from scripts.local_kafka import free_ports
from tests.test_docs import ROOT, blocks


def follow(guide, folder, **variables):
    port, metrics_port = map(str, free_ports(2))
    steps = "".join(each for each in blocks(guide, "sh") if "pip install" not in each)
    steps = steps.replace("8080", port).replace("9464", metrics_port)
    (folder / "examples").symlink_to(ROOT / "examples")
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(folder),
        "SRMGATE_PORT": port,
    }
    if "srmgate serve" in steps:
        variables["SRMGATE_URL"] = f"http://127.0.0.1:{port}"
    with (folder / "printed").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", f"{steps}wait"],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            start_new_session=True,
        )
    try:
        assert shell.wait(timeout=100) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = " ".join((folder / "printed").read_text().split())
    for shown in blocks(guide, "text"):
        assert " ".join(shown.split()) in printed


def test_the_guide_to_guarding_an_agent(tmp_path):
    (agent,) = blocks("docs/guide-agents.md", "python")
    (tmp_path / "agent.py").write_text(agent)
    follow("docs/guide-agents.md", tmp_path)


def test_the_guide_to_answering_alerts(tmp_path):
    follow("docs/guide-alerts.md", tmp_path)


def test_the_guide_to_running_the_workers(deployment, tmp_path):
    follow(
        "docs/guide-workers.md",
        tmp_path,
        SRMGATE_BROKERS=deployment.brokers,
        SRMGATE_TOPIC_PREFIX=deployment.prefix,
    )
