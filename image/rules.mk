# Images are verified and unpacked by a program of their own, so that no run loads libarchive.

$(call program,libexec/cordon-image,image,state cli layer protocol base,-ljansson -larchive -lcrypto)
