/*
 * The kernel knows nothing of a guest's faked credentials. This filter sends the tracer those calls
 * that would otherwise reach the kernel and depend on them. A guest that avoids it misleads only
 * itself and other guests.
 */
#pragma once

#include <stdint.h>

/* Adds it to every thread of the process. Returns 0 or a negative errno. */
long id_filter_add(void);

/* getsockopt(SO_PEERCRED) on a pair that the kernel made. The caller stands for the pair's maker.
 */
long emulate_peer_credentials(const uint64_t arguments[6]);
