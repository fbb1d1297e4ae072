/*
 * What a guest's process is doing, read from the host's /proc. A guest can mislead each of these,
 * so they decide only how long cordon waits and what it says.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

enum process_input {
	PROCESS_INPUT_OTHER, /* its standard input is no pipe from another guest */
	PROCESS_INPUT_OPEN,
	PROCESS_INPUT_ENDED, /* the pipe's writers have gone */
};

struct process_sample {
	pid_t pid;
	char name[16];
	bool is_running; /* or waits only for a core, a disk, the supervisor or room in a pipe */
	bool is_stopped; /* by a signal, or for a moment by the tracer */
	enum process_input input;
	bool has_unread_input;
	uint64_t cpu_time; /* nanoseconds */
	uint64_t written;  /* bytes, with those of the children that it has waited for */
};

/* Returns false if it has gone. `operators_input` is the standard input that the command got. */
bool process_sample(pid_t pid, const struct stat *operators_input, struct process_sample *out);

/* Whether it is init, or the copy of init that leads a job's session while its command runs. */
bool process_is_cordons(pid_t pid);

bool process_has_file_to_write(pid_t pid);
bool process_discards_output(pid_t pid);

/* At most how many milliseconds it will stay in nanosleep(2); 0 if it is not there. */
uint64_t process_sleep_left(pid_t pid);
