/* Copies a list or an address of a traced call. It is for show: nothing is decided by it. */
#pragma once

#include "emulator/caller/caller.h"
#include "protocol/trace_record.h"

void capture_argument(const struct caller *caller, const struct capture_request *request,
		      struct wire_writer *out);
