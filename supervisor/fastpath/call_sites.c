#include "supervisor/fastpath/call_sites.h"

#include <signal.h>
#include <string.h>

#include "arch/call_site.h"
#include "arch/syscalls.h"
#include "supervisor/guest/maps.h"
#include "supervisor/notify/call.h"
#include "supervisor/ptrace/request.h"

enum {
	HOT_CALLS = 10, /* adopting a site costs about as much as this many calls */
	COUNTED_SITES = 12,
};

struct site_count {
	uint64_t next; /* the address after the call */
	uint64_t calls;
};

TASK_LOCAL(struct site_count[COUNTED_SITES], counts_of, NULL);

long call_sites_serve_cache(struct task *task)
{
	scoped_fd file = HOST_FD_NONE;
	const int err = supervisor.plan->no_cache ? -EINVAL : vfs_lookup_cache_open(&file);

	return err < 0 ? err : guest_return_fd(task, &file, true);
}

long call_sites_open_ahead(struct task *task, struct guest_ptr address)
{
	struct open_ahead_request request;
	struct guest_path path;
	scoped_fd socket = HOST_FD_NONE;
	/* What a dynamic linker opens may be a program, which the rules for exec must see. */
	const bool is_off = supervisor.plan->no_cache || !task->loaded || task->loaded->is_linker;
	int err = is_off ? -EINVAL : guest_read(task, &request, address, sizeof(request));

	if (err == 0 && (err = guest_copy_path(task, (struct guest_ptr){request.path}, &path)) == 0)
		err = vfs_open_ahead(&task->caller,
				     (struct vfs_path){request.dir, .text = path.text}, &request,
				     &socket);
	return err < 0 ? err : guest_return_fd(task, &socket, true);
}

static bool stub_may_answer(long number)
{
	return call_only_asks(number) || syscall_modern_form(number) == SYS_openat ||
	       number == SYS_getdents64;
}

/* The list is in order of use, so the least recent makes way. */
static struct site_count *count_of(struct task *task, uint64_t next)
{
	struct site_count *counts = *counts_of(task);
	size_t found = 0;

	while (found < COUNTED_SITES - 1 && counts[found].next != next)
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
	for_each_mapping(mapping, task) {
		if (start >= mapping.start && start + sizeof(uint64_t) <= mapping.end)
			return strncmp(mapping.permissions, "r-xp", 4) == 0 &&
			       strstr(basename(mapping.path), ".so");
	}
	return false;
}

static bool is_alone(struct task *task)
{
	scoped_vector struct pid_list threads = tasks_list(task->pid);

	return threads.count == 1;
}

static long send_to_adopt(struct request *request)
{
	struct task *task = request->caller;

	return task->filtered
		       ? RESTART_ALWAYS
		       : suspend_divert(task, task->loaded->call_instruction + STUB_ADOPT_AT);
}

bool call_sites_count(struct task *task, long number, uint64_t next)
{
	uint64_t start = next - SITE_BYTES;
	uint8_t bytes[SITE_BYTES];

	if (supervisor.plan->no_cache || !stub_may_answer(number) || task->filtered ||
	    !task->loaded || !task->loaded->call_instruction)
		return false;

	struct site_count *count = count_of(task, next);

	if (++count->calls != HOT_CALLS || vfs_program_is_shell(task->loaded->node) ||
	    guest_read(task, bytes, (struct guest_ptr){start}, sizeof(bytes)) < 0 ||
	    site_kind_of(bytes, number) == SITE_UNKNOWN ||
	    (site_straddles_lines(start) && !is_alone(task)) || !lies_in_library(task, start))
		return false;
	return request_submit(task, send_to_adopt, NULL) == CALL_DEFERRED;
}

bool call_sites_catch_fault(struct task *task, struct registers *registers, int signal)
{
	uint64_t stub = task->loaded ? task->loaded->call_instruction : 0;
	siginfo_t info;

	if ((signal != SIGSEGV && signal != SIGBUS) || !stub ||
	    registers_call(registers).next != stub + STUB_COPY_AT ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0 || info.si_code <= 0)
		return false;
	registers_jump(registers, stub + STUB_COPY_FAILED_AT);
	return true;
}

void call_sites_turn_off(struct task *task)
{
	if (task->loaded && task->loaded->call_instruction)
		guest_write(task, (struct guest_ptr){task->loaded->stub_switch}, &(bool){true},
			    sizeof(bool));
}
