# diff, apply and export are a program of their own, so that a plain run never loads libgit2.

REVIEW_LIBS := -ljansson -lgit2 -lcrypto -lz -lseccomp

$(call program,libexec/cordon-review,review,policy/risk policy/withhold state cli layer protocol base,$(REVIEW_LIBS))
