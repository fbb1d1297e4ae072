# Installing and packaging. docs/install.md describes the targets.

PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= share/zsh/site-functions
PYTHON ?= /usr/bin/python3
# The build whose programs are installed, and one that runs here, whose --help gives the man pages.
PROGRAMS = $(BUILD)
NATIVE_PROGRAMS = $(BUILD)

# Only PREFIX moves: cordon finds its other programs at ../libexec/cordon.
ROOT = $(DESTDIR)$(PREFIX)
BASH_COMPLETION = $(ROOT)/share/bash-completion/completions/cordon
ZSH_COMPLETION = $(ROOT)/$(ZSH_COMPLETIONS)/_cordon
GENERATE = $(PYTHON) -B packaging/manual/generate.py $(NATIVE_PROGRAMS)/cordon

.PHONY: install install-files uninstall
install: all

# What is generated goes straight to its place, so that `sudo make install` leaves nothing of
# root's in $(BUILD).
install install-files:
	install -D -m 755 -t "$(ROOT)/bin" $(PROGRAMS)/cordon
	install -D -m 755 -t "$(ROOT)/libexec/cordon" $(PROGRAMS)/libexec/cordon-*
	install -D -m 644 -t "$(ROOT)/share/cordon/agents" policy/agents/*.yaml
	install -D -m 644 -t "$(ROOT)/share/cordon/schemas" docs/schemas/*.json
	install -D -m 644 -t "$(ROOT)/share/doc/cordon" README.md SECURITY.md DESIGN.md CHANGELOG.md \
		CONTRIBUTING.md LICENSE
	install -D -m 644 -t "$(ROOT)/share/doc/cordon/docs" docs/*.md docs/*.svg
	install -D -m 644 -t "$(ROOT)/share/doc/cordon/examples/hello" examples/hello/Makefile \
		examples/hello/*.c
	install -D -m 644 -t "$(ROOT)/share/doc/cordon/examples/ci" examples/ci/*
	install -D -m 755 -t "$(ROOT)/share/doc/cordon/examples/evaluate" examples/evaluate/*.*
	install -D -m 644 -t "$(ROOT)/share/doc/cordon/python" python/README.md
	install -D -m 644 -t "$(ROOT)/share/doc/cordon/packaging" packaging/*.yml packaging/Dockerfile
	ln -sfn ../../../cordon/schemas "$(ROOT)/share/doc/cordon/docs/schemas"
	$(GENERATE) --man "$(ROOT)/share/man/man1" --bash "$(BASH_COMPLETION)" --zsh "$(ZSH_COMPLETION)"

# Another package may have a cordon-*.1 too, so ours are known by their first line.
uninstall:
	rm -f "$(ROOT)/bin/cordon" "$(BASH_COMPLETION)" "$(ZSH_COMPLETION)"
	rm -rf "$(ROOT)/libexec/cordon" "$(ROOT)/share/cordon" "$(ROOT)/share/doc/cordon"
	grep -lsZ 'Generated from cordon --help' "$(ROOT)"/share/man/man1/cordon*.1 | xargs -0 rm -f

# `make static` links each program with no shared library, in $(BUILD)/static.

$(eval $(call LIBRARY_RULE,packaging/static))
lines test-structure update-structure: $(call libraries,packaging/static)

WRAPPED := $(sort $(shell grep -ohP '\bWRAP\W\K\w+' packaging/static/*.c))
# What Debian 12's libraries need in turn.
STATIC_LIBS := -lcrypto -lmbedcrypto -lpcre2-8 -lhttp_parser -lzstd -llz4 -llzma -lbz2 -lz
STATIC_KIND = -static-pie
# Debian's libunwind.a is not position-independent. It also has an _Unwind_Resume, and libc's use of
# that must take GCC's.
$(BUILD)/static/libexec/cordon-unwind: STATIC_KIND = -static -no-pie -u _Unwind_Resume -lgcc_eh

# glibc has the linker warn of each function that could load a module, which static/modules.c
# prevents. So the linker's words are shown only if it fails.
define link_static
@mkdir -p $(@D) $(BUILD)/static/linked
@rm -f $@
$(LINK) $(STATIC_KIND) -s -Wl,--gc-sections $(WRAPPED:%=-Wl,--wrap=%) -o $@ $(filter %.o,$^) \
	-Wl,--start-group $(filter %.a,$^) $(1) $(STATIC_LIBS) -lc -Wl,--end-group -Wl,--trace,--trace \
	2>&1 >$(BUILD)/static/linked/$(@F) | { words=$$(cat); test -x $@ || { echo "$$words" >&2; false; }; }
endef

.PHONY: static

# What is given to others is built apart, against Debian's current packages and not this machine's.

ARCHITECTURES ?= x86_64 aarch64
DIST := $(BUILD)/dist
DIST_SUITE := bookworm
RELEASE := $(BUILD)/release
RELEASED := $(call folder_of,$(ARCHITECTURES))
ARCHIVES := $(RELEASED:%=$(DIST)/cordon-$(VERSION)-linux-%.tar.gz)
SOURCES := $(DIST)/cordon-$(VERSION)-sources.tar

debian_name = $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(1)))
release_make = $(MAKE) ARCH=$(1) BUILD=$(RELEASE)/$(1)/build SYSROOT=$(RELEASE)/$(1)/root \
	CC=$(1)-linux-gnu-gcc CFLAGS=-O2 CPPFLAGS= LDFLAGS= SANITIZE= HTTP_LIBRARY=http_parser

.PHONY: dist deb clean-dist always
# A copy that is no repository came from $(SOURCES), whose files have that time.
dist deb: export SOURCE_DATE_EPOCH ?= $(shell test -e .git && git log -1 --format=%ct || stat -c %Y Makefile)
dist deb: export DEBIAN_CACHE ?= $(BUILD)/debian

.PRECIOUS: $(RELEASE)/%/unpacked
$(RELEASE)/%/unpacked: scripts/packages
	@command -v $*-linux-gnu-gcc >/dev/null || { echo "no compiler for $*; install" \
		"gcc-$(subst _,-,$*)-linux-gnu, or add ARCHITECTURES=$(BUILD_ARCHITECTURE)" >&2; false; }
	rm -rf $(@D)
	scripts/unpack-debian --updates $(@D)/root $(call debian_name,$*) $(DIST_SUITE) @build @static
	touch $@

.PRECIOUS: $(RELEASE)/%/built
$(RELEASE)/%/built: $(RELEASE)/%/unpacked always
	+$(call release_make,$*) all static

$(DIST)/cordon-$(VERSION)-linux-%.tar.gz: $(RELEASE)/%/built $(RELEASE)/$(BUILD_ARCHITECTURE)/built
	@mkdir -p $(@D)
	+MAKE="$(MAKE)" packaging/archive/pack $(RELEASE)/$*/build/static \
		$(RELEASE)/$(BUILD_ARCHITECTURE)/build/static $(RELEASE)/$*/root $@

dist: $(ARCHIVES)
	rm -f $(filter-out $^,$(wildcard $(DIST)/cordon-*))
	BUILD=$(BUILD) packaging/archive/sources $(DIST_SUITE) $(SOURCES) $^
	cd $(DIST) && sha256sum $(sort $(notdir $^ $(SOURCES))) >SHA256SUMS

clean-dist:
	rm -rf $(RELEASE) $(DIST) $(BUILD)/debian

# The package for this machine is linked with its libraries. One for the other processor is made
# too if its compiler is installed, and lies apart so that $(BUILD)/cordon_*.deb is one file.
OTHER_DEBS := $(foreach other,$(filter-out $(BUILD_ARCHITECTURE),$(RELEASED)),\
	$(if $(shell command -v $(other)-linux-gnu-gcc),deb-$(other)))

deb: all $(OTHER_DEBS)
	$(if $(IS_CROSS),$(error leave out ARCH, since 'make deb' builds for both processors))
	+MAKE="$(MAKE)" packaging/debian/build $(VERSION) $(BUILD) $(BUILD)

deb-%: all $(RELEASE)/%/built
	@mkdir -p $(DIST)
	+MAKE="$(MAKE)" packaging/debian/build $(VERSION) $(RELEASE)/$*/build $(DIST) \
		$(call debian_name,$*) $(RELEASE)/$*/root
