/*
 * libyaml reads YAML 1.1, which is not quite a superset of JSON. It has no surrogate pairs, takes
 * some characters for line ends, and restricts tabs and keys.
 */
#pragma once

#include "base/problem.h"
#include "base/wire.h"

/*
 * If the bytes are a JSON object, writes YAML that means the same, line for line. Otherwise it
 * writes them as they are. Fails only for JSON that holds half a surrogate pair.
 */
int json_source_to_yaml(const char *path, const char *bytes, size_t size, struct wire_writer *out,
			struct problem *problem);
