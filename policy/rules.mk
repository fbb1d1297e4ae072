# Policy files, `policy`, `why` and `learn` are a program of their own, so that a plain run never
# loads libyaml.

$(call program,libexec/cordon-policy,policy/tool,\
	policy policy/withhold policy/net state cli layer protocol base,-ljansson -lyaml)
