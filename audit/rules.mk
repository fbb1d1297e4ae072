# `cordon audit` is a program of its own, so that it can give up its rights before it reads a log.

$(call program,libexec/cordon-audit,audit,policy cli protocol base,-ljansson -lseccomp)

$(BUILD)/obj/audit/show/html.o: $(wildcard audit/show/page.*)
