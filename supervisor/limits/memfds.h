/*
 * The guests' memfds, while memory is measured. Each description that a guest gets carries a shared
 * flock, which the kernel drops with its last copy or mapping, even one in transit. Guests' own
 * locks never reach the kernel.
 */
#pragma once

#include <sys/sysmacros.h>

#include "base/sha256.h"
#include "supervisor/runtime/context.h"

#define DEV_ZERO makedev(1, 5)

/* For every description that is about to be handed to a guest, and may be of a memfd or a pipe. */
int memfds_note(struct host_fd file);

/* `copy` is sealed and noted. If one with the same digest is in use, that takes its place. */
void memfds_share_program(struct host_fd *copy, const struct sha256 *digest);

/* The bytes of those that are in use. Lets go of the others. See meter.h for `has_zero`. */
uint64_t memfds_measure(bool *has_zero);
