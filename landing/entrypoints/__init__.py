"""Thin ways in: the command line, HTTP and MCP."""
