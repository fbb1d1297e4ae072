# Policy files, `policy`, `why` and `learn` are a program of their own, so that a plain run never
# loads libyaml.

$(call program,libexec/cordon-policy,policy/tool,\
	policy policy/withhold policy/net state cli layer protocol base,-ljansson -lyaml)

# The presets of --agent, where a cordon that is not installed looks for them.
all: $(patsubst policy/%,$(BUILD)/%,$(wildcard policy/agents/*.yaml))
$(BUILD)/agents/%: policy/agents/%
	install -D -m 644 $< $@
