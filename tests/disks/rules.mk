# Power cuts and other file systems, on loop-mounted images; see docs/testing.md.

.PHONY: test-disks
test-disks: all test-programs
	$(PYTEST) -m disks
