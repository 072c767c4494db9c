"""`sqldojo mcp`: episodes as tools, for MCP clients on stdio."""
