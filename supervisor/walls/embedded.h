/* What the build makes ahead of time, so that the supervisor needs no file and no libseccomp. */
#pragma once

#include <linux/filter.h>

#include "base/fd.h"

/* A sealed, executable memfd of the loader. */
int embedded_open_loader(struct host_fd *out);
size_t embedded_loader_size(void);

/* The seccomp filters, as classic BPF. syscalls/generate/ makes them. */
struct sock_fprog embedded_guest_filter(void);
struct sock_fprog embedded_supervisor_filter(void);
