# Four real coding agents under their presets, against a mock model server. This needs root, for a
# network namespace, and the npm registry unless AGENT_PREFIX names an earlier installation.

AGENT_PACKAGES := @anthropic-ai/claude-code @openai/codex @google/gemini-cli opencode-ai
FRESH_AGENTS := $(abspath $(BUILD))/tests/agents

.PHONY: test-agents install-agents
# The versions are not pinned, since the presets have to keep up with what people install. Only
# these two need their scripts, which put the native program in place.
install-agents:
	rm -rf $(FRESH_AGENTS)
	umask 022 && npm install --global --prefix $(FRESH_AGENTS) --no-audit --no-fund \
		--allow-scripts=@anthropic-ai/claude-code,opencode-ai $(AGENT_PACKAGES)
	npm ls --global --prefix $(FRESH_AGENTS)

test-agents: all test-programs $(if $(AGENT_PREFIX),,install-agents)
	CORDON_BUILD=$(abspath $(BUILD)) AGENT_PREFIX=$(abspath $(or $(AGENT_PREFIX),$(FRESH_AGENTS))) \
		PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest tests/agents \
		$(PYTEST_FLAGS)
