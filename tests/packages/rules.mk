# --root with Debian's real packages. This needs root, for a network namespace, and the host's mirror.

PACKAGES_CACHE := $(BUILD)/tests/packages

# The packages are only downloaded, with all that they need on an empty system.
$(PACKAGES_CACHE)/Packages:
	mkdir -p $(@D)/partial
	apt-get -qq install --download-only --no-install-recommends -o Dir::State::status=/dev/null \
		-o Dir::Cache::archives=$(abspath $(@D)) -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
		-o Debug::NoLocking=1 '?essential' apt '?exact-name(usr-is-merged)' postgresql nginx sudo
	cd $(@D) && dpkg-scanpackages . >Packages.new && mv Packages.new Packages

.PHONY: test-packages
test-packages: all test-programs $(PACKAGES_CACHE)/Packages
	CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/e2e/real_packages.py $(PYTEST_FLAGS)
