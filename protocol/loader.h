/*
 * What the supervisor tells the loader. The loader runs as the guest and holds no authority: all it
 * gets are two descriptors that the guest was allowed to execute.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/machine.h"

/*
 * prctl(LOADER_REQUEST, struct loader_plan *, LOADER_PATH, call_instruction, &stub_state). A prctl
 * option and not a syscall number of its own, since a filter around cordon, such as Docker's, would
 * refuse that first.
 */
#define LOADER_REQUEST 0x636f7264

/* The tracer makes a task call this from the loader, so that it can be given a descriptor. */
#define REPLACE_FD_REQUEST 0x636f7265

/* The stub asks for a descriptor of the look-up cache. */
#define CACHE_REQUEST 0x636f7266

/*
 * In a register that a call does not use, this lets it skip the supervisor. It is no secret: the
 * table honours it only where the kernel could be let to run the call anyway.
 */
#define UNTRAPPED_MARK UINT64_C(0x9d636f72646f6e21)

/*
 * The filter cannot tell what a descriptor is, but it can see its number. So the loader moves
 * datagram sockets and inotify instances to these numbers, whose reads and writes are trapped. They
 * are the last that select(2) can use.
 */
enum {
	FIRST_TRAPPED_FD = 960,
	TRAPPED_FD_COUNT = 64,
};

static inline bool fd_is_trapped(long fd)
{
	return fd >= FIRST_TRAPPED_FD && fd < FIRST_TRAPPED_FD + TRAPPED_FD_COUNT;
}

/* The stub keeps its own descriptors at these numbers, which /proc does not list. */
enum {
	FIRST_HELD_FD = 768,
	HELD_FD_COUNT = FIRST_TRAPPED_FD - FIRST_HELD_FD,
};

static inline bool fd_may_be_held(long fd)
{
	return fd >= FIRST_HELD_FD && fd < FIRST_TRAPPED_FD;
}

/* An emulation ends with this harmless call, whose arguments are the result, for a trace, and the
 * mark. */
#define EMULATION_END_CALL SYS_getpid
/*
 * Set in the descriptor of a read or write that is only to be finished; no real one has this bit.
 * How many bytes the call has moved stands in the upper half of the same argument.
 */
#define EMULATION_REST (1U << 31)

/* A flag of pidfd_send_signal(2), since Linux 6.9. */
#define SIGNAL_TO_GROUP (1U << 2)

/* Every guest's true executable is the loader, so this names it without a descriptor. */
#define LOADER_PATH "/proc/thread-self/exe"

enum {
	LOADER_SEGMENT_LIMIT = 64,
	/* Five `#!` lines of 256 bytes, and the script's path. */
	LOADER_PREFIX_BYTES = 6144,
	LOADER_PATH_BYTES = 4096 + 32,
};

/* An ELF file, as far as Linux checks one before an exec can no longer fail. */
struct loader_image {
	int32_t fd;
	uint32_t segment_count; /* 0: there is no such image */
	uint32_t wants_executable_stack;
	Elf64_Ehdr header;
	Elf64_Phdr segments[LOADER_SEGMENT_LIMIT]; /* those to load */
};

enum {
	STUB_MOST_SITES = 24
};

/* A place in a file from which programs make calls that the stub can answer. */
struct known_site {
	uint64_t inode;
	uint32_t offset; /* of the call's instruction */
	int32_t number;
};

/* What the stub starts with. */
struct stub_plan {
	uint64_t generation; /* see cache_is_current(); older unwatched answers have expired */
	uint64_t epoch;
	uint64_t recalls;
	uint32_t history; /* the program's cache_ref, or 0 */
	uint32_t guessed; /* how many bytes of that are in `socket` */
	/* A channel with guesses, and the cache's descriptor before them; or -1. */
	int32_t socket;
	uint32_t is_on;
	uint32_t site_count;
	struct known_site sites[STUB_MOST_SITES];
};

/* The part of the stub's memory that the supervisor reads and writes. */
struct stub_state {
	volatile bool is_off;	/* the guest has a seccomp filter, which must see every call */
	volatile bool is_alone; /* the thread that is sent to take over a site is the only one */
	_Atomic uint32_t held;	/* how many descriptors it has that were opened ahead */
	volatile bool is_held[HELD_FD_COUNT]; /* those, and its channels */
};

/* What the auxiliary vector says of the program's credentials. */
struct loader_ids {
	uint32_t uid;
	uint32_t effective_uid;
	uint32_t gid;
	uint32_t effective_gid;
	uint32_t is_secure;
	uint32_t needs_filter; /* the loader is to add that of loader/id_filter.h */
};

struct loader_plan {
	struct stub_plan stub;
	struct loader_image program;
	struct loader_image interpreter;
	/* The loader fills this in, from the program's arguments. */
	struct loader_notes {
		uint64_t arguments; /* where a script's start, which the kernel does not know */
		uint32_t arguments_size; /* 0 for any other program */
		uint32_t git_role;	 /* if it is Git; see protocol/git_role.h */
	} notes;
	struct loader_ids ids;
	char name[16];
	char path[LOADER_PATH_BYTES];
	/* For a script: the strings that take the place of argv[0]. */
	uint32_t prefix_count;
	uint32_t prefix_size;
	char prefix[LOADER_PREFIX_BYTES];
	/* The loader fills this in, for /proc/PID/auxv. The kernel's describes the loader. */
	struct loader_auxv {
		uint64_t size;
		uint64_t words[126];
	} auxv;
};
