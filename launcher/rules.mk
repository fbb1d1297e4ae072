# `cordon` itself.

$(call program,cordon,launcher,\
	mcp trace syscalls policy policy/withhold policy/net state cli layer protocol base,-ljansson)
