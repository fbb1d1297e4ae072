# Packs are written and read by a program of their own, so that no run loads libarchive.

$(call program,libexec/cordon-pack,pack,\
	image review policy policy/risk policy/withhold policy/net state cli layer protocol base,\
	-ljansson -larchive -lcrypto -lgit2 -lz -lseccomp)
