/* Takes POSIX locks without a round trip, under a lease; see protocol/lock_lease.h. */
#pragma once

#include <stdint.h>

/* As fcntl(2), or STUB_NO_ANSWER. */
long lock_leases_answer(int fd, int command, uint64_t range);
