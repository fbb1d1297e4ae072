# The job array of examples/evaluate on a real Slurm. This needs root, for namespaces, and the
# host's mirror for the first run.

SLURM_PREFIX ?= $(abspath $(BUILD))/tests/slurm
SLURM_PACKAGES := munge libmunge2 slurm-wlm-basic-plugins slurm-client slurmd slurmctld

# Installing the packages would start their services, so they are only unpacked, with whatever
# libraries the host lacks. Of packages that the host has, --reinstall fetches these too.
$(SLURM_PREFIX)/unpacked:
	mkdir -p $(@D)/archives/partial
	apt-get -qq install --download-only --reinstall --no-install-recommends \
		-o Dir::Cache::archives=$(@D)/archives -o Dir::Cache::pkgcache= \
		-o Dir::Cache::srcpkgcache= -o Debug::NoLocking=1 $(SLURM_PACKAGES)
	for package in $(@D)/archives/*.deb; do dpkg-deb -x $$package $(@D)/root || exit; done
	touch $@

.PHONY: test-slurm
test-slurm: all test-programs $(SLURM_PREFIX)/unpacked
	CORDON_BUILD=$(abspath $(BUILD)) SLURM_PREFIX=$(SLURM_PREFIX) \
		$(PYTHON) -B -m pytest tests/e2e/real_slurm.py $(PYTEST_FLAGS)
