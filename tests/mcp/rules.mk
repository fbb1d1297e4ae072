# `cordon mcp` with the official SDKs' clients. This needs the npm registry, once.

MCP_CLIENT := $(BUILD)/tests/mcp

# Node looks for packages beside the script, so that runs from the same directory.
.PHONY: test-mcp
test-mcp: all $(MCP_CLIENT)/installed
	cp tests/mcp/*.js $(MCP_CLIENT)
	CORDON=$(abspath $(BUILD))/cordon EXAMPLE=$(abspath examples/hello) \
		node --test $(MCP_CLIENT)/client.test.js
