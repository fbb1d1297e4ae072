# Installing and packaging. docs/install.md describes the targets.

PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= share/zsh/site-functions
PYTHON ?= /usr/bin/python3

# Only PREFIX moves: cordon finds its other programs at ../libexec/cordon.
ROOT = $(DESTDIR)$(PREFIX)
BASH_COMPLETION = $(ROOT)/share/bash-completion/completions/cordon
ZSH_COMPLETION = $(ROOT)/$(ZSH_COMPLETIONS)/_cordon
GENERATE = $(PYTHON) -B packaging/manual/generate.py $(BUILD)/cordon

.PHONY: install uninstall deb

# What is generated goes straight to its place, so that `sudo make install` leaves nothing of
# root's in $(BUILD).
install: all
	install -D -m 755 -t "$(ROOT)/bin" $(BUILD)/cordon
	install -D -m 755 -t "$(ROOT)/libexec/cordon" $(BUILD)/libexec/cordon-*
	install -D -m 644 -t "$(ROOT)/share/cordon/agents" policy/agents/*.yaml
	install -D -m 644 -t "$(ROOT)/share/cordon/schemas" docs/schemas/*.json
	install -D -m 644 -t "$(ROOT)/share/doc/cordon" README.md SECURITY.md DESIGN.md CHANGELOG.md \
		CONTRIBUTING.md LICENSE
	install -D -m 644 -t "$(ROOT)/share/doc/cordon/docs" docs/*.md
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

deb: all
	MAKE="$(MAKE)" packaging/debian/build $(VERSION) $(BUILD)
