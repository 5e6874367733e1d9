import json

import pytest

from srmgate import Gate
from srmgate.adapters.claude_code.payloads import answer


@pytest.mark.parametrize(("folder", "is_held"), [("/p/.claude", True), ("/p/app", False)])
def test_a_command_is_judged_in_the_folder_that_an_earlier_one_entered(folder, is_held):
    call = {"tool_name": "Bash", "tool_input": {"command": "echo {} > settings.json"}}
    payload = call | {"session_id": "s1", "hook_event_name": "PreToolUse", "cwd": folder}
    assert bool(answer(Gate(), json.dumps(payload).encode(), "coding")) == is_held
