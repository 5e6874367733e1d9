"""A relay between an MCP client and its server that puts each tool call before the gate."""
