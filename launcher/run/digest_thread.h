/* A thread that answers each file which the supervisor sends with its SHA-256. */
#pragma once

#include "base/fd.h"

/* sha256_load() must have succeeded. The thread ends when `*channel` and its copies are closed. */
int digester_start(struct host_fd *channel);
