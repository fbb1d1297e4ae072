#pragma once

#include "base/fd.h"

/* As host_fd_sealed(), for a memfd that can be executed. */
int sealed_program_create(const char *name, const void *bytes, size_t size, struct host_fd *out);
