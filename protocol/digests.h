/*
 * What the supervisor asks the launcher about a program that is about to run. Each question comes
 * with the program's descriptor, and gets one answer.
 *
 * If a guest could change the file, an empty memfd comes with it. The launcher then copies the file
 * there, seals that, and hashes the copy.
 */
#pragma once

#include "protocol/exec_rules.h"

struct digest_question {
	uint64_t memory_left; /* for the copy */
	bool has_true_times;  /* on a network or FUSE, a file can have any ctime */
};

struct digest_answer {
	int32_t err; /* a negative errno, or 0 if the rest is filled in */
	struct sha256 digest;
	enum exec_verdict verdict;
	bool is_linker;
};
