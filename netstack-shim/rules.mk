# The egress process is the only one that reaches the host's network.

EGRESS_LIBS := -levent_core -lcares -lssl -lcrypto -lhttp_parser -lresolv -lseccomp

$(call program,libexec/cordon-egress,netstack-shim/egress,policy/net protocol base,$(EGRESS_LIBS))
