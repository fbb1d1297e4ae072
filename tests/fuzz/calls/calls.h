/*
 * A guest that makes random calls. It must harm nothing even where cordon has a hole, so whatever
 * can name something comes from a closed set:
 *
 *   process ids   its own workers', the canary's, or impossible ones; never -1
 *   paths         under the tree that random_calls.py made
 *   addresses     the canary listeners'
 *   IPC objects   those that it made
 *
 * A call whose arguments the table does not describe gets only impossible ones.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/scoped.h"
#include "syscalls/table/table.h"

#define PAGE ((long)getpagesize())
#define DATA_BYTES (32 * PAGE)

enum {
	WORKERS = 3,
	THREADS = 3,
	PLAYGROUND_PAGES = 32,
	FIRST_DESCRIPTORS = 20,
	/* No process, descriptor, key or mapped address, and no valid set of flags. */
	IMPOSSIBLE = 0x7fff7ff0,
	TICK_SIGNAL = 40,
};

/* What all its processes share. */
struct board {
	const char *root;
	const char *secret;
	uid_t user; /* the real one, which the run has to itself */
	pid_t canary;
	uint16_t port;
	struct narrowing narrowing; /* the sandbox's */

	/* None is reaped while any runs, so none of these ids can pass to a stranger. */
	_Atomic pid_t workers[2 * WORKERS]; /* and then the twin of each, or 0 */
	/* The threads that can have no timer, and get their ticks from the main process. */
	struct {
		pid_t pid;
		_Atomic pid_t tid;
	} untimed[WORKERS * THREADS];
	atomic_int ipc_ids[3][4]; /* of each kind; plus one */
	atomic_ulong total;
	atomic_ulong through_stub;
	atomic_ulong made[SYSCALL_LIMIT];
	atomic_ulong succeeded[SYSCALL_LIMIT];
	_Atomic(const char *) complaint;
	long complaint_call;
	uint64_t complaint_argument; /* the first */
	long complaint_result;
};

struct recent {
	int descriptors[8];
	unsigned count;
};

/* One for each thread. */
struct dice {
	uint64_t state;
	struct board *board;
	pid_t pid;
	pid_t tid;
	int place;	  /* on the board */
	pid_t sibling;	  /* in a twin: the worker whose memory it shares */
	char *data;	  /* for calls to read and write; a read-only page follows, and then none */
	char *names;	  /* for what names something: written afresh for each call */
	char *playground; /* for calls to map, unmap and protect */
	unsigned next_data;
	unsigned next_name;
	unsigned clones;
	struct recent files;
	struct recent sockets;
};

struct call {
	long number;
	uint64_t arguments[6];
};

/* SplitMix64. */
static inline uint64_t roll(struct dice *dice)
{
	uint64_t value = dice->state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static inline unsigned below(struct dice *dice, size_t limit)
{
	return (unsigned)(roll(dice) % limit);
}

static inline bool one_in(struct dice *dice, unsigned count)
{
	return below(dice, count) == 0;
}

#define PICK(dice, list) ((list)[below(dice, ARRAY_LENGTH(list))])
#define ANY_OF(dice, ...) ((uint64_t)PICK(dice, ((const int64_t[]){__VA_ARGS__})))

/* memory.c */
void memory_map(struct dice *dice, int thread);
uint64_t bad_pointer(struct dice *dice);
/* Mostly a copy of `bytes`; else only their start, before an unmapped page; or a bad pointer. */
uint64_t place_data(struct dice *dice, const void *bytes, size_t size);
uint64_t place_name(struct dice *dice, const void *bytes, size_t size);
uint64_t playground_page(struct dice *dice);
bool memory_holds(struct dice *dice, const char *text);

/* values.c */
uint64_t any_pid(struct dice *dice);
uint64_t any_descriptor(struct dice *dice);
uint64_t any_size(struct dice *dice);
uint64_t any_flags(struct dice *dice);
uint64_t any_buffer(struct dice *dice);
uint64_t any_vector(struct dice *dice);
uint64_t any_argument(struct dice *dice, const struct syscall_argument *argument);
void remember(struct recent *recent, int fd);
uint64_t recall(struct dice *dice, const struct recent *recent);

/* paths.c */
uint64_t any_path(struct dice *dice);

/* shapes.c, sockets.c and ipc.c, for the calls of which the table's kinds do not say enough. */
void shape_call(struct dice *dice, struct call *call);
void shape_socket_call(struct dice *dice, struct call *call);
void open_first_sockets(struct dice *dice);
void shape_ipc_call(struct dice *dice, struct call *call);
void note_ipc_id(struct dice *dice, long number, int id);

/* worker.c */
_Noreturn void work(struct board *board, int index, uint64_t seed);
