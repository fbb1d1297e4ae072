# The only program that writes the operator's project. It links nothing but libc.

$(call program,libexec/cordon-write,writer,policy/risk state cli layer protocol base)
