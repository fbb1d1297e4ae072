/* One question of protocol/git.h, as it travels. */
#pragma once

#include "base/wire.h"
#include "protocol/git.h"

struct git_request {
	enum git_question kind;
	const char *path;
	const char *tree;
};

void git_request_encode(const struct git_request *request, struct wire_writer *out);

/* The strings point into the reader's buffer. Check the reader for a failure. */
struct git_request git_request_decode(struct wire_reader *in);
