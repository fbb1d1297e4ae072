# The egress process is the only one that reaches the host's network.

# llhttp has succeeded http-parser, but Debian 12 does not have it.
HTTP_LIBRARY ?= $(shell $(CC) $(CPPFLAGS) -E -include llhttp.h -x c /dev/null >/dev/null 2>&1 && \
	echo llhttp || echo http_parser)
HTTP_LIBRARY := $(HTTP_LIBRARY)
HTTP_LIBRARY_STAMP := $(BUILD)/generated/http-library.$(HTTP_LIBRARY)

$(HTTP_LIBRARY_STAMP):
	@mkdir -p $(@D)
	rm -f $(basename $@).*
	touch $@

$(call objects,netstack-shim/egress/http/library.c): $(HTTP_LIBRARY_STAMP)
$(call objects,netstack-shim/egress/http/library.c) $(BUILD)/tidy/netstack-shim/egress/http/library.ok: \
	LANGUAGE += $(if $(filter llhttp,$(HTTP_LIBRARY)),-DCORDON_LLHTTP)

EGRESS_LIBS := -levent_extra -levent_core -lcares -lssl -lcrypto -l$(HTTP_LIBRARY) -lresolv -lseccomp

$(call program,libexec/cordon-egress,netstack-shim/egress,policy/net protocol base,$(EGRESS_LIBS))
