/*
 * What the supervisor asks the launcher about a program that is about to run. Each question comes
 * with the program's descriptor, and gets one answer.
 */
#pragma once

#include "protocol/exec_rules.h"

struct digest_question {
	/* A guest could change the file. So a sealed copy is hashed, and comes with the answer. */
	bool wants_copy;
	uint64_t memory_left; /* for that copy */
	char name[64];	      /* of that copy */
};

struct digest_answer {
	int32_t err; /* a negative errno, or 0 if the rest is filled in */
	struct sha256 digest;
	enum exec_verdict verdict;
	bool is_linker;
};
