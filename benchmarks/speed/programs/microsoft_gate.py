"""The MCP gateway of Microsoft's Agent Governance Toolkit, with its five built-in patterns."""

import sys
from functools import partial

from benchmarks.speed.programs.stopwatch import Call, Event, stay_offline, time_gate


def decision(answer: tuple[bool, str]) -> str:
    allowed, reason = answer
    if not allowed and "pattern" not in reason:
        sys.exit(f"The gateway refused a call without reading it: {reason}")
    return "allow" if allowed else "block"


def main() -> None:
    stay_offline()
    from agent_os.mcp_gateway import GovernancePolicy, MCPGateway

    intercept = MCPGateway(GovernancePolicy(max_tool_calls=10**9)).intercept_tool_call

    def prepare(event: Event) -> Call | None:
        if event["type"] != "action":
            return None
        return partial(intercept, event["session_id"], event["tool"], event["arguments"])

    time_gate(prepare, decision)


if __name__ == "__main__":
    main()
