/* What the build makes ahead of time, so that a run needs no libseccomp. It travels in the plan. */
#pragma once

#include <stddef.h>

struct embedded {
	const void *bytes;
	size_t size;
};

/* The seccomp filters, as classic BPF. syscalls/generate/ makes them. */
extern const struct embedded embedded_guest_filter;
extern const struct embedded embedded_supervisor_filter;
