import subprocess
import sys
from importlib.metadata import version

import click
import pytest

from srmgate.cli import main


def commands(group):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


def test_version_is_that_of_the_distribution(srmgate):
    assert srmgate("--version").stdout == f"srmgate {version('srmgate')}\n"


def test_help_lists_the_commands_without_loading_their_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "srmgate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"faust", "aiokafka", "numpy", "sqlglot"}
    assert all(name in done.stdout for name in ("demo", "replay", "eval", "policy", "worker"))


def test_every_option_is_also_an_environment_variable():
    options = [
        (command.name, parameter.name, parameter.envvar)
        for command in commands(main)
        for parameter in command.params
        if isinstance(parameter, click.Option)
    ]
    assert ("replay", "policy", "SRMGATE_POLICY") in options
    assert [option for option in options if not str(option[2]).startswith("SRMGATE_")] == []


def test_an_unknown_command_is_a_usage_error(srmgate):
    result = srmgate("options")
    assert result.exit_code == 2
    assert "No such command" in result.stderr


@pytest.mark.parametrize("command", ["replay", "eval"])
def test_a_missing_file_is_named_in_one_line(srmgate, tmp_path, command):
    result = srmgate(command, tmp_path / "absent.jsonl")
    assert result.exit_code == 1
    assert result.stderr == f"{tmp_path / 'absent.jsonl'}: No such file or directory\n"


def test_a_mistake_in_the_policy_is_named_with_its_line(srmgate, jsonl):
    policy = jsonl("extends: default", "gate: {source: elsewhere}", name="policy.yaml")
    result = srmgate("replay", jsonl(), SRMGATE_POLICY=str(policy))
    assert result.exit_code == 1
    assert result.stderr.startswith(f"{policy}:2: ")
    assert result.stdout == ""
