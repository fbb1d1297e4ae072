/*
 * The owners and set-id bits of an image's files. An unpacked file is the operator's and has no
 * such bit, so the fraction of its mtime, which images do not use, holds an index into a table.
 * That costs no system call, and needs neither root nor extended attributes.
 */
#pragma once

#include <stdint.h>

struct image_owner {
	uint32_t uid;
	uint32_t gid;
	uint32_t set_ids; /* S_ISUID and S_ISGID */
};

enum {
	IMAGE_MOST_OWNERS = 4096,
	/* Nanoseconds for each step of the index. Some file systems keep no smaller ones. */
	IMAGE_OWNER_STEP = 1000,
};

/* A directory that no entry named has the time of its making, which is hardly ever a whole step. */
static inline uint32_t image_owner_index(uint32_t nanoseconds)
{
	return nanoseconds % IMAGE_OWNER_STEP ? 0 : nanoseconds / IMAGE_OWNER_STEP;
}
