/* The supervisor's side of cordon-meter, which adds up memory and CPU time. */
#pragma once

#include "protocol/meter.h"
#include "supervisor/guest/task.h"

/*
 * For one thread at a time. `question` needs only `core_count`, `last_victim`, and in `in_objects`
 * the bytes of /dev/shm. Returns false once the meter has died or stalled.
 */
bool metering_ask(struct meter_question question, struct meter_answer *out);

uint64_t metering_memory_left(void);
void metering_note_pipe_size(uint32_t size);
/* For the tracer: a process has been retired, and is about to be reaped. */
void metering_note_end(pid_t pid);
void metering_report(struct sandbox_usage *out);
