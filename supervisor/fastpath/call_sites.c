#include "supervisor/fastpath/call_sites.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "arch/call_site.h"
#include "arch/syscalls.h"
#include "base/hash.h"
#include "base/monotonic.h"
#include "base/text.h"
#include "supervisor/guest/maps.h"
#include "supervisor/notify/call.h"
#include "supervisor/ptrace/request.h"

enum {
	HOT_CALLS = 10, /* adopting a site costs about as much as this many calls */
	COUNTED_SITES = 12,
	MOST_LINKER_BYTES = 1 << 20,
	GUESS_LIFE_MS = 100,
};

struct site_count {
	uint64_t address;
	uint64_t calls;
};

TASK_LOCAL(struct site_count[COUNTED_SITES], counts_of, NULL);

/* A site has the same place in its page in every process. A mix-up only costs a little time. */
static struct {
	struct lock lock; /* for adding a site */
	struct known_site sites[64];
	atomic_size_t count;
	_Atomic uint8_t calls[SMALLEST_PAGE_BYTES];
	_Atomic uint64_t used[256]; /* by a hash of a program's name, a bit for each site */
} known = {.lock = LOCK_INIT(LOCK_CALL_SITES)};

static _Atomic uint64_t *used_by(const struct task *task)
{
	return &known.used[hash_bytes(task->loaded->name, strlen(task->loaded->name), 0) %
			   ARRAY_LENGTH(known.used)];
}

void call_sites_plan(struct task *task, struct stub_plan *plan)
{
	const uint64_t used = *used_by(task);

	for (size_t i = 0; used && i < known.count && plan->site_count < STUB_MOST_SITES; i++) {
		if ((used >> i & 1) || known.sites[i].number == SYS_mmap)
			plan->sites[plan->site_count++] = known.sites[i];
	}
}

static void note_use(struct task *task, uint64_t call)
{
	for (size_t i = 0; i < known.count; i++) {
		if (known.sites[i].offset % SMALLEST_PAGE_BYTES == call % SMALLEST_PAGE_BYTES)
			*used_by(task) |= UINT64_C(1) << i;
	}
}

/* Returns false if it is no news. */
static bool remember(const struct mapping *mapping, uint64_t call, long number)
{
	const struct known_site site = {
		mapping->inode, (uint32_t)(mapping->offset + call - mapping->start), (int)number};

	scoped_lock(&known.lock);
	for (size_t i = 0; i < known.count; i++) {
		if (known.sites[i].inode == site.inode && known.sites[i].offset == site.offset)
			return false;
	}
	if (known.count == ARRAY_LENGTH(known.sites))
		return false;
	known.sites[known.count] = site;
	known.count++;
	return true;
}

/* Through the dynamic linker's mmap, the stub sees each library before that runs. */
static void remember_mmap(struct task *task, const struct mapping *linker)
{
	const size_t size = MIN(linker->end - linker->start, MOST_LINKER_BYTES);
	const uint64_t wanted = site_fixed_code(SYS_mmap);
	scoped_free char *code = malloc(size);
	const char *found =
		code && guest_read(task, code, (struct guest_ptr){linker->start}, size) == 0
			? memmem(code, size, &wanted, SITE_JUMP_BYTES + SITE_CALL_BYTES)
			: NULL;

	if (found)
		remember(linker, linker->start + (uint64_t)(found - code) + SITE_JUMP_BYTES,
			 SYS_mmap);
}

/*
 * Returns whether the stub can take it over. It must lie in the private, read-only code of a file,
 * since a JIT may move or check its own.
 */
static bool learn(struct task *task, long number, uint64_t call)
{
	struct site_code code;
	const struct guest_ptr start = {call - sizeof(code.before)};
	const enum site_kind kind = guest_read(task, &code, start, sizeof(code)) == 0
					    ? site_kind_of(&code, number)
					    : SITE_UNKNOWN;

	if (kind == SITE_UNKNOWN)
		return false;
	for_each_mapping(mapping, task) {
		const char *name = basename(mapping.path);

		if (start.addr < mapping.start || call + SITE_REACH_BYTES > mapping.end)
			continue;
		if (strncmp(mapping.permissions, "r-xp", 4) != 0 || !name[0] ||
		    (!strstr(name, ".so") && !site_has_room_on_stack(&code, kind)))
			return false;
		if (remember(&mapping, call, number) && text_starts(name, "ld-"))
			remember_mmap(task, &mapping);
		return true;
	}
	return false;
}

/* The list is in order of use, so the least recent makes way. */
static struct site_count *count_of(struct task *task, uint64_t address)
{
	struct site_count *counts = *counts_of(task);
	size_t found = 0;

	while (found < COUNTED_SITES - 1 && counts[found].address != address)
		found++;

	struct site_count count = {address,
				   counts[found].address == address ? counts[found].calls : 0};

	memmove(counts + 1, counts, found * sizeof(*counts));
	counts[0] = count;
	return counts;
}

static struct guest_ptr in_stub(const struct task *task, size_t offset)
{
	return (struct guest_ptr){task->loaded->stub_state + offset};
}

static long send_to_stub(struct request *request)
{
	struct task *task = request->caller;
	scoped_vector struct pid_list threads = tasks_list(task->pid);

	if (task->filtered)
		return RESTART_ALWAYS;
	guest_write(task, in_stub(task, offsetof(struct stub_state, is_alone)),
		    &(bool){threads.count == 1}, sizeof(bool));
	return suspend_divert(task, task->loaded->call_instruction + STUB_ADOPT_AT);
}

static bool is_worth_adopting(struct task *task, long number, uint64_t call)
{
	const bool is_hot = ++count_of(task, call)->calls == HOT_CALLS &&
			    !vfs_program_is_shell(task->loaded->node);
	_Atomic uint8_t *in_all = &known.calls[call % SMALLEST_PAGE_BYTES];
	const bool is_learnt = (is_hot || (*in_all < HOT_CALLS && ++*in_all == HOT_CALLS)) &&
			       learn(task, number, call);

	note_use(task, call);
	return is_hot && is_learnt;
}

/* Guesses that a program has not used must not pass to a child, or stay with it for good. */
static bool has_leftovers(struct task *task, const struct seccomp_data *call)
{
	const int64_t since = task->loaded->guessed_at;
	const bool forks = syscall_modern_form(call->nr) == SYS_clone &&
			   (call->nr != SYS_clone || !(call->args[0] & CLONE_THREAD));
	uint32_t held = 0;

	if (!since || (!forks && monotonic_ms() < since + GUESS_LIFE_MS))
		return false;
	task->loaded->guessed_at = 0;
	guest_read(task, &held, in_stub(task, offsetof(struct stub_state, held)), sizeof(held));
	return held > 0;
}

bool call_sites_note_call(struct task *task, const struct seccomp_data *call)
{
	if (supervisor.plan->no_stub || task->filtered || !task->loaded ||
	    !task->loaded->call_instruction || call->args[5] == UNTRAPPED_MARK)
		return false;

	const bool is_sent =
		stub_may_answer(call->nr) && vfs_acts_as_first(task_credentials(task))
			? is_worth_adopting(task, call->nr,
					    call->instruction_pointer - SITE_CALL_BYTES)
			: has_leftovers(task, call);

	return is_sent && request_submit(task, send_to_stub, NULL) == CALL_DEFERRED;
}

bool call_sites_catch_fault(struct task *task, struct registers *registers, int signal)
{
	uint64_t stub = task->loaded ? task->loaded->call_instruction : 0;
	const uint64_t offset = registers_call(registers).next - stub;
	siginfo_t info;

	if ((signal != SIGSEGV && signal != SIGBUS) || !stub || offset < STUB_COPY_AT ||
	    offset >= STUB_COPY_FAILED_AT || ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0 ||
	    info.si_code <= 0)
		return false;
	registers_jump(registers, stub + STUB_COPY_FAILED_AT);
	return true;
}

void call_sites_turn_off(struct task *task)
{
	if (task->loaded && task->loaded->call_instruction)
		guest_write(task, in_stub(task, offsetof(struct stub_state, is_off)), &(bool){true},
			    sizeof(bool));
}
