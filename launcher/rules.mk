# `cordon` itself.

$(call program,cordon,launcher,mcp trace syscalls policy state cli vfs protocol base,-ljansson)
