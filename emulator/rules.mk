# What it does needs nothing of the host, so it is kept out of the supervisor.

$(call program,libexec/cordon-emulator,emulator,protocol base,-lseccomp)
