#include "supervisor/limits/usage.h"

#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "base/scoped.h"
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

uint64_t gauges_cpu_time_of(pid_t pid)
{
	const unsigned by_scheduler = 2; /* as clock_getcpuclockid(3) makes it, with no call */
	struct timespec spent = {0};

	clock_gettime((clockid_t)(~(unsigned)pid << 3 | by_scheduler), &spent);
	return (uint64_t)spent.tv_sec * 1000000000 + (uint64_t)spent.tv_nsec;
}

uint64_t gauges_cpu_time(struct sandbox *sandbox)
{
	scoped_writer processes = {0};
	uint64_t total = 0;

	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	for_each_item(pid_t, pid, processes) {
		scoped_held_task task = task_hold(sandbox, *pid);

		total += task ? gauges_cpu_time_of(*pid) : 0;
	}
	return total;
}

uint64_t gauges_host_shared_memory(void)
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

/* Returns false for a first thread that has ended, through which the others' memory does not show.
 */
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
	} else if (!exactly || !task->gone) {
		tally->private += bytes_at(status, "\nRssAnon:") + bytes_at(status, "\nVmSwap:");
		tally->shared_resident += bytes_at(status, "\nRssShmem:");
	}
	return true;
}

static void add_region(struct tally *tally, const char *line)
{
	for (int field = 0; field < 4 && line; field++)
		line = strchr(line + 1, ' ');
	if (line)
		id_map_put(&tally->regions, (struct file_id){.inode = strtoull(line, NULL, 10)},
			   tally);
}

static void add_regions(struct tally *tally, struct task *task)
{
	scoped_free char *maps = NULL;

	if (task_read_proc(task, "maps", &maps) < 0)
		return;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strchr(line, '/');

		if (name && strcmp(name, "/dev/zero (deleted)") == 0)
			add_region(tally, line);
	}
}

/*
 * Anonymous shared memory that no process has resident shows in no account but the host's total. So
 * it counts by the most that its regions can hold, as far as that total has grown.
 */
uint64_t gauges_memory(struct sandbox *sandbox, struct memory_question question)
{
	struct tally tally = {.spaces.seed = sandbox->tasks.seed,
			      .regions.seed = sandbox->tasks.seed};
	const uint64_t objects = question.in_files + memfds_measure(sandbox);
	const uint64_t host_shared = gauges_host_shared_memory();
	const uint64_t growth = host_shared - MIN(host_shared, question.host_shared_before);
	scoped_writer tids = {0};

	tasks_list(sandbox, TASKS_ALL, &tids);
	for_each_item(pid_t, tid, tids) {
		scoped_task task = task_find(sandbox, *tid);
		const struct file_id space = {.inode = task ? task->address_space : 0};

		if (!task || !task->image || id_map_get(&tally.spaces, space) ||
		    !add_resident(&tally, task, question.exactly))
			continue;
		id_map_put(&tally.spaces, space, &tally);
		if (growth > objects + SHARED_SLACK)
			add_regions(&tally, task);
	}

	const uint64_t reserved = shared_maps_bound(sandbox, tally.regions.count);

	id_map_free(&tally.spaces);
	id_map_free(&tally.regions);
	return tally.private +
	       MAX(MAX(objects, tally.shared_resident), MIN(objects + reserved, growth));
}
