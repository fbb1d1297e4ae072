/* What the build makes ahead of time, so that the supervisor needs no file and no libseccomp. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

/* Debian 12's headers lack it. */
#ifndef MFD_EXEC
#define MFD_EXEC 0x10
#endif

struct embedded {
	const void *bytes;
	size_t size;
};

extern const struct embedded embedded_loader;

/* The seccomp filters, as classic BPF. syscalls/generate/ makes them. */
extern const struct embedded embedded_guest_filter;
extern const struct embedded embedded_supervisor_filter;
