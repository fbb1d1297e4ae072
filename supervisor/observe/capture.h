/* Copies what a traced call's arguments point to. It is for show: nothing is decided by it. */
#pragma once

#include "protocol/trace_record.h"
#include "supervisor/guest/task.h"

void capture_arguments(struct task *task, const struct trace_record *record,
		       struct wire_writer *out);
