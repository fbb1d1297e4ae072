# Reading the kernel's accounts needs none of the supervisor's rights, so it is kept out of it.

$(call program,libexec/cordon-meter,meter,protocol base,-lseccomp)
