/* A policy as a file that reads back to the same policy, from any directory. */
#pragma once

#include "base/wire.h"
#include "policy/policy.h"

/* A value to add, with a remark beside it. It owns the two texts. */
struct addition {
	const struct setting *setting;
	char *value;
	char *remark;
	bool is_active; /* else it is written as a comment */
};

/* Starts zeroed. */
struct additions {
	struct addition *items;
	size_t count;
};

#define scoped_additions __attribute__((cleanup(additions_free))) struct additions

/* Copies the two texts. */
void additions_add(struct additions *additions, const struct setting *setting, const char *value,
		   const char *remark, bool is_active);
void additions_free(struct additions *additions);

/*
 * `additions` may be NULL. With a `file`, where the text will be stored, paths are written by
 * shareable_path(); with NULL they are absolute. Fails on a value that is not UTF-8.
 */
int write_policy(const struct policy *policy, const struct additions *additions, const char *file,
		 struct wire_writer *out, struct problem *problem);
