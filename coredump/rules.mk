# It parses a crashed guest's memory, so it is a program of its own.

$(call program,libexec/cordon-core,coredump,base,-lseccomp)
