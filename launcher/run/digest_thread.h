/* A thread that copies, hashes and judges programs for the supervisor; see protocol/digests.h. */
#pragma once

#include "protocol/exec_rules.h"

/* sha256_load() must have succeeded. The thread ends when `*channel` and its copies are closed. */
int digest_thread_start(const struct exec_rules *rules, struct host_fd *channel);
