# The unwinder reads files that guests have made, so it is a program of its own.

$(call program,libexec/cordon-unwind,trace/unwinder,protocol base,\
	-lunwind-generic -lunwind -lelf -lseccomp)
