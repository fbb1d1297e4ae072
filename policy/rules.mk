# Policy files, `policy`, `why` and `learn` are a program of their own, so that a plain run never
# loads libyaml.

POLICY_TOOL := $(BUILD)/libexec/cordon-policy

all: $(POLICY_TOOL)

$(POLICY_TOOL): $(call objects,$(wildcard policy/tool/*.c)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lyaml
