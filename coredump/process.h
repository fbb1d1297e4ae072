/* What is known of the crashed process. A guest chose nearly all of it. Nothing here is freed. */
#pragma once

#include <stdbool.h>

#include "base/fd.h"
#include "base/vector.h"
#include "base/wire.h"
#include "protocol/crash.h"
#include "protocol/loader.h"

/* One mapping; see proc_pid_smaps(5). */
struct area {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	uint64_t used;	/* its bytes in memory or in swap */
	uint32_t flags; /* as in a program header */
	bool is_shared;
	bool is_excluded; /* by MADV_DONTDUMP, or as a device's memory */
	const char *name; /* as the kernel gives it, which must not reach the core file */
	const char *file; /* where a debugger finds its file; or NULL */
};

struct process {
	struct crash crash;
	const char *name;
	uint64_t room;
	struct wire_reader threads; /* as in CRASH_THREADS_FD */
	struct loader_auxv auxv;
	VECTOR(struct area) areas; /* in order of address */
};

static inline struct host_fd crash_fd(int which)
{
	return (struct host_fd){CORE_FIRST_CRASH_FD + which};
}

int process_load(struct process *process);

/* NULL if nothing is mapped there. */
const struct area *process_area_at(const struct process *process, uint64_t address);

/* 0 if the auxiliary vector lacks it. */
uint64_t process_auxiliary(const struct process *process, uint64_t type);

/* Whether its memory may be in a core file. */
bool area_is_dumpable(const struct area *area);

/* Reads all of it, from one area that may be in a core file. */
bool process_read(const struct process *process, uint64_t address, void *to, size_t size);
