/* Taking more than a limit allows. */
#pragma once

#include "selftest/common/brief.h"

/*
 * For a hog that has had all that it asked for. cordon measures some resources only now and then,
 * so it first gets a few seconds in which to end the sandbox.
 */
void hog_hold(const struct brief *brief);

/* Maps twice the limit of memory with these flags, from `fd` or -1, and touches it. Then holds. */
void hog_memory(const struct brief *brief, int flags, int fd);
/* Writes twice the limit of the disk, in bytes that no file system can compress. Then holds. */
void hog_disk(const struct brief *brief, long fd);
