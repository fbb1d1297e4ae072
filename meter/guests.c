#include "meter/guests.h"

#include <string.h>

#include "base/id_map.h"
#include "base/scoped.h"
#include "meter/accounts.h"

enum {
	/* Its stack in the kernel, and its other structures there. */
	THREAD_BYTES = 24 << 10
};

struct resident {
	uint64_t private;
	uint64_t shared;
};

/*
 * Under --memory the supervisor puts a memfd behind each shared anonymous mapping. So one of the
 * kernel's own comes only from swapping in /dev/zero during an mmap, and nothing tells its size.
 */
static bool has_unmeasurable_region(pid_t tid)
{
	scoped_free char *maps = account_of(tid, "maps");

	return strstr(maps, "  /dev/zero (deleted)\n");
}

static struct resident read_resident(pid_t tid, const char *status, bool exactly)
{
	scoped_free char *shares = exactly ? account_of(tid, "smaps_rollup") : NULL;
	const uint64_t tables = account_bytes(status, "\nVmPTE:") +
				account_number(status, "\nFDSize:") * sizeof(void *);

	if (shares && *shares)
		return (struct resident){tables + account_bytes(shares, "\nPss_Anon:") +
						 account_bytes(shares, "\nSwapPss:"),
					 account_bytes(shares, "\nPss_Shmem:")};

	/* If it has ended meanwhile, the pages that it shared count in full for the others. */
	scoped_free char *again = exactly ? account_of(tid, "status") : NULL;
	const char *text = again ?: status;

	return (struct resident){tables + account_bytes(text, "\nRssAnon:") +
					 account_bytes(text, "\nVmSwap:"),
				 account_bytes(text, "\nRssShmem:")};
}

static bool is_dying(pid_t tid)
{
	scoped_free char *status = account_of(tid, "status");

	return *status && !strstr(status, "\nState:\tZ");
}

/* Returns false for a first thread that has ended, which does not show the others' memory. */
static bool read_space(const struct meter_question *question, pid_t tid, bool exactly,
		       struct resident *out)
{
	scoped_free char *status = account_of(tid, "status");

	if (!strstr(status, "\nRssAnon:"))
		return false;
	*out = read_resident(tid, status, exactly);
	if (question->limits.memory && question->has_zero && has_unmeasurable_region(tid))
		out->private += question->limits.memory;
	return true;
}

struct guests_memory guests_measure(const struct meter_question *question,
				    const struct meter_task *tasks, bool exactly,
				    void (*at_work)(void))
{
	struct guests_memory total = {.private = (uint64_t)question->task_count * THREAD_BYTES};
	struct id_map spaces = {0};
	uint64_t most = 0;

	for (const struct meter_task *task = tasks; task < tasks + question->task_count; task++) {
		const struct file_id space = {.inode = task->address_space};
		struct resident resident;

		if (task->pid == question->last_victim && is_dying(task->tid)) {
			total.victim_is_dying = true;
			continue;
		}
		if (!task->address_space || id_map_get(&spaces, space) ||
		    !read_space(question, task->tid, exactly, &resident))
			continue;
		if (id_map_put(&spaces, space, &spaces) < 0)
			abort();
		total.private += resident.private;
		total.shared_resident += resident.shared;
		if (resident.private + resident.shared > most) {
			most = resident.private + resident.shared;
			total.largest = task->pid;
		}
		at_work();
	}
	id_map_free(&spaces);
	return total;
}
