/*
 * What the supervisor asks cordon-meter, on a stream socket. Each question is followed by its
 * tasks, and gets one answer. Before that, there may be any number that only say `is_at_work`.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/fd.h"
#include "base/wire.h"
#include "protocol/limits.h"

/* The meter's descriptors. */
enum {
	METER_CHANNEL_FD,
	/*
	 * The registry: an epoll instance, which has each pipe and socket that is made for guests.
	 * The kernel takes it out when its last copy is closed, even one in transit. An entry's
	 * data is its inode number, times two, plus one for a socket.
	 */
	METER_BUFFERS_FD = 3,
};

enum {
	/* The supervisor gives up on a meter that is silent for this long. */
	METER_PATIENCE_SECONDS = 10
};

struct meter_task {
	pid_t tid;
	pid_t pid;
	uint64_t address_space; /* equal for tasks that share one; 0 until it runs a program */
};

struct meter_question {
	struct limits limits;
	uint64_t core_count;
	uint64_t ended_cpu_time; /* in nanoseconds, of the guests that are gone */
	uint64_t in_objects;	 /* bytes of /dev/shm and of memfds */
	uint64_t pipes_resized;	 /* how often, in all */
	uint32_t pipe_sizes;	 /* the bits of all the sizes that were asked for */
	uint32_t task_count;
	pid_t supervisor;
	pid_t last_victim;
	bool has_zero; /* a guest has had /dev/zero open to read and write */
};

struct meter_answer {
	bool is_at_work;
	enum limit_kind passed;
	pid_t victim; /* with LIMIT_MEMORY, the one process to kill; or 0 for all of them */
	uint64_t memory;
	uint64_t peak_memory;
	uint64_t helpers_cpu_time; /* in nanoseconds, of cordon's processes but the supervisor */
	uint64_t pause;		   /* how many milliseconds the next question can wait */
};

/* Until this is called, nothing is noted. `epoll` is borrowed. */
void meter_use_registry(struct host_fd epoll);
/* Enters the description in the registry, if it is of a pipe or a socket. */
int meter_note_buffer(struct host_fd fd);

/*
 * For the launcher, under --memory. Appends classic BPF that goes before the guests' filter, and
 * sends the supervisor the calls that make or enlarge what only it can enter in an account.
 */
void meter_encode_filter(struct wire_writer *out);
