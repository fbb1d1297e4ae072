#include "supervisor/fastpath/call_sites.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/guest/memory.h"
#include "protocol/loader.h"
#include "arch/x86_64/call_site.h"
#include "syscalls/handlers.h"
#include "vfs/host_edits.h"

/* Adopting a site costs about as much as this many calls. */
enum {
	HOT_CALLS = 10
};

static bool stub_may_answer(long number)
{
	return syscall_can_repeat(number) || number == SYS_open || number == SYS_openat ||
	       number == SYS_getdents64;
}

/* The list is in order of use, so the least recent makes way. */
static struct site_count *count_of(struct task *task, uint64_t next)
{
	struct site_count *counts = task->sites;
	size_t found = 0;

	while (found < ARRAY_LENGTH(task->sites) - 1 && counts[found].next != next)
		found++;

	struct site_count count = {next, counts[found].next == next ? counts[found].calls : 0};

	memmove(counts + 1, counts, found * sizeof(*counts));
	counts[0] = count;
	return counts;
}

/*
 * Only in the private, read-only code of a shared library. A JIT may move or check its own, and a
 * program that makes calls by itself, as Go's do, may have no room on its stack for the stub.
 */
static bool lies_in_library(struct task *task, uint64_t start)
{
	scoped_free char *maps = NULL;

	if (task_read_proc(task, "maps", &maps) < 0)
		return false;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		uint64_t first = strtoull(line, &line, 16);
		uint64_t end = strtoull(line + 1, &line, 16);
		const char *name = strrchr(line, '/');

		if (start >= first && start + sizeof(uint64_t) <= end)
			return strncmp(line, " r-xp", 5) == 0 && name && strstr(name, ".so");
	}
	return false;
}

static bool is_alone(struct task *task)
{
	scoped_writer threads = {0};

	tasks_list(task->sandbox, task->pid, &threads);
	return threads.size == sizeof(pid_t);
}

static long send_to_adopt(struct task *task, const uint64_t unused[4])
{
	(void)unused;
	return task->filtered ? RESTART_ALWAYS
			      : detain_divert(task, task->image->call_instruction + STUB_ADOPT_AT);
}

bool sites_count(struct task *task, long number, uint64_t next)
{
	uint64_t start = next - SITE_BYTES;
	uint8_t bytes[SITE_BYTES];

	if (!task->sandbox->offers_answers || !stub_may_answer(number) || task->filtered ||
	    !task->image || !task->image->call_instruction || task->parking.state != PARK_NONE)
		return false;

	struct site_count *count = count_of(task, next);

	if (++count->calls != HOT_CALLS ||
	    vfs_program_is_shell(task->sandbox->vfs, task->image->program) ||
	    guest_read(task, bytes, (struct guest_ptr){start}, sizeof(bytes)) < 0 ||
	    site_kind_of(bytes, number) == SITE_UNKNOWN ||
	    (site_straddles_lines(start) && !is_alone(task)) || !lies_in_library(task, start))
		return false;
	return errand_request(task, send_to_adopt, NULL) == CALL_ERRAND;
}

bool sites_catch_fault(struct task *task, struct registers *registers, int signal)
{
	uint64_t stub = task->image ? task->image->call_instruction : 0;
	siginfo_t info;

	if ((signal != SIGSEGV && signal != SIGBUS) || !stub ||
	    registers_call(registers).next != stub + STUB_COPY_AT ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0 || info.si_code <= 0)
		return false;
	registers_jump(registers, stub + STUB_COPY_FAILED_AT);
	return true;
}

void sites_turn_off(struct task *task)
{
	if (task->image && task->image->call_instruction)
		guest_write(task, (struct guest_ptr){task->image->stub_switch}, &(bool){true},
			    sizeof(bool));
}
