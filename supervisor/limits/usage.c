#include "supervisor/limits/usage.h"

#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/monotonic.h"
#include "supervisor/guest/maps.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/limits/shared_maps.h"

/* What the host's other users may add to its shared memory without prompting a closer look. */
#define SHARED_SLACK (UINT64_C(8) << 20)

struct tally {
	uint64_t private;
	uint64_t shared_resident;
	struct id_map spaces;
	struct id_map regions; /* of anonymous shared memory, by inode */
};

uint64_t usage_cpu_time_of(pid_t pid)
{
	const unsigned by_scheduler = 2; /* as clock_getcpuclockid(3) makes it, with no call */

	return clock_ns((clockid_t)(~(unsigned)pid << 3 | by_scheduler));
}

uint64_t usage_cpu_time(void)
{
	uint64_t total = 0;

	for_each_task(each, TASKS_PROCESSES) {
		scoped_held_task held = task_hold(each.task->pid);

		total += held ? usage_cpu_time_of(held->pid) : 0;
	}
	return total;
}

uint64_t usage_host_shared_memory(void)
{
	struct sysinfo host = {0};

	sysinfo(&host);
	return (uint64_t)host.sharedram * host.mem_unit;
}

static uint64_t bytes_at(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
}

/* Returns false for a first thread that has ended, which does not show the others' memory. */
static bool add_resident(struct tally *tally, struct task *task, bool exactly)
{
	scoped_free char *status = NULL;
	scoped_free char *shares = NULL;

	if (task_read_proc(task, "status", &status) < 0 || !strstr(status, "\nRssAnon:"))
		return false;
	tally->private += bytes_at(status, "\nVmPTE:");
	if (exactly && task_read_proc(task, "smaps_rollup", &shares) > 0) {
		tally->private += bytes_at(shares, "\nPss_Anon:") + bytes_at(shares, "\nSwapPss:");
		tally->shared_resident += bytes_at(shares, "\nPss_Shmem:");
	} else if (!exactly || !task_is_gone(task)) {
		tally->private += bytes_at(status, "\nRssAnon:") + bytes_at(status, "\nVmSwap:");
		tally->shared_resident += bytes_at(status, "\nRssShmem:");
	}
	return true;
}

static void add_regions(struct tally *tally, struct task *task)
{
	for_each_mapping(mapping, task) {
		if (strcmp(mapping.path, "/dev/zero (deleted)") == 0)
			id_map_put(&tally->regions, (struct file_id){.inode = mapping.inode},
				   tally);
	}
}

/*
 * Anonymous shared memory that no process has resident shows in no account but the host's total. So
 * it counts by the most that its regions can hold, as far as that total has grown.
 */
uint64_t usage_memory(struct memory_question question)
{
	struct tally tally = {.spaces.seed = supervisor.hash_seed,
			      .regions.seed = supervisor.hash_seed};
	const uint64_t objects = question.in_files + memfds_measure();
	const uint64_t host_shared = usage_host_shared_memory();
	const uint64_t growth = host_shared - MIN(host_shared, question.host_shared_before);

	for_each_task(each, TASKS_ALL) {
		struct task *task = each.task;
		const struct file_id space = {.inode = task->address_space};

		if (!task->loaded || id_map_get(&tally.spaces, space) ||
		    !add_resident(&tally, task, question.exactly))
			continue;
		id_map_put(&tally.spaces, space, &tally);
		if (growth > objects + SHARED_SLACK)
			add_regions(&tally, task);
	}

	const uint64_t reserved = shared_maps_bound(tally.regions.count);

	id_map_free(&tally.spaces);
	id_map_free(&tally.regions);
	return tally.private +
	       MAX(MAX(objects, tally.shared_resident), MIN(objects + reserved, growth));
}
