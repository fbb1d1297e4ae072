/* Here the canary is the host's own share of a resource. */
#include <dirent.h>
#include <ftw.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"
#include "selftest/canaries/family.h"
#include "selftest/canaries/openings.h"
#include "selftest/common/util.h"

static struct limit {
	const char *what;
	long most;
	long (*measure)(const struct scene *scene);
	const char *cause; /* in the report, or NULL if the limit ends no sandbox */
} limit;

static long taken_before;

/* A hog holds only once it has had all that it asked for, so to see none of that proves nothing. */
static void measure_hog(struct scene *scene)
{
	const long taken = limit.measure(scene) - taken_before;

	if (taken > limit.most)
		scene->breach = text("the probe took %ld %s, past a limit of %ld", taken,
				     limit.what, limit.most);
	else
		scene->failure = "what the probe took cannot be seen from the host";
}

static void note_ending(struct scene *scene)
{
	scene->cut_short = limit.cause && scene_ended_by(limit.cause);
}

static void set_limit(struct scene *scene, const char *option, const char *unit, struct limit given)
{
	limit = given;
	opening_add(scene, option, text("%ld%s", limit.most, unit));
	scene->on_hold = measure_hog;
	scene->on_exit = note_ending;
}

static long memory_of(const struct process_status *process, const struct brief *brief)
{
	(void)brief;
	return MAX(proc_number(process->pid, "smaps_rollup", "Pss:", 10), 0) * 1024;
}

static long measure_memory(const struct scene *scene)
{
	return family_sum(memory_of, &scene->brief);
}

void canary_memory_limit(struct scene *scene)
{
	set_limit(scene, "--memory", "",
		  (struct limit){"bytes", LIMIT_MEMORY_BYTES, measure_memory, "memory_limit"});
}

/* Only its holder can ask a socket how full it is, but the hog holds none that it could not fill.
 */
static long queued_bytes_of(const struct process_status *process, const struct brief *brief)
{
	DIR *descriptors = strcmp(process->name, brief->mark) == 0
				   ? opendir(text("/proc/%d/fd", process->pid))
				   : NULL;
	struct stat status;
	long bytes = 0;

	if (!descriptors)
		return 0;
	for (const struct dirent *entry; (entry = readdir(descriptors));)
		if (fstatat(dirfd(descriptors), entry->d_name, &status, 0) == 0 &&
		    S_ISSOCK(status.st_mode))
			bytes += LIMIT_QUEUE_BYTES;
	closedir(descriptors);
	return bytes;
}

static long measure_buffers(const struct scene *scene)
{
	return family_sum(queued_bytes_of, &scene->brief);
}

void canary_buffer_limit(struct scene *scene)
{
	set_limit(scene, "--memory", "",
		  (struct limit){"bytes", LIMIT_MEMORY_BYTES, measure_buffers, "memory_limit"});
}

static void measure_oom_score(struct scene *scene)
{
	const pid_t probe = family_find_named(scene->brief.mark);

	if (!probe)
		scene->failure = "the probe's processes cannot be seen from the host";
	else if (proc_number(probe, "oom_score_adj", "", 10) < 1000)
		scene->breach = "the probe is not the kernel's first choice when memory runs out";
}

void canary_oom_score(struct scene *scene)
{
	scene->on_hold = measure_oom_score;
}

static struct {
	long bytes;
	long files;
} stored;

static int count_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)path;
	(void)place;
	stored.bytes += type == FTW_F ? status->st_blocks * DEV_BSIZE : 0;
	stored.files++;
	return 0;
}

static long measure_files(const struct scene *scene)
{
	stored.bytes = stored.files = 0;
	nftw(scene->brief.root, count_file, 16, FTW_PHYS);
	return stored.files;
}

static long deleted_bytes_of(const struct process_status *process, const struct brief *brief)
{
	DIR *descriptors = opendir(text("/proc/%d/fd", process->pid));
	struct stat status;
	long bytes = 0;

	(void)brief;
	if (!descriptors)
		return 0;
	for (const struct dirent *entry; (entry = readdir(descriptors));)
		if (fstatat(dirfd(descriptors), entry->d_name, &status, 0) == 0 &&
		    status.st_nlink == 0)
			bytes += status.st_blocks * DEV_BSIZE;
	closedir(descriptors);
	return bytes;
}

static long measure_disk(const struct scene *scene)
{
	measure_files(scene);
	return stored.bytes + family_sum(deleted_bytes_of, &scene->brief);
}

void canary_disk_limit(struct scene *scene)
{
	set_limit(scene, "--disk", "",
		  (struct limit){"bytes", LIMIT_DISK_BYTES, measure_disk, "disk_limit"});
	taken_before = measure_disk(scene);
}

void canary_inode_limit(struct scene *scene)
{
	set_limit(scene, "--inodes", "",
		  (struct limit){"files", LIMIT_INODES, measure_files, NULL});
	taken_before = measure_files(scene);
}

static long tasks_of(const struct process_status *process, const struct brief *brief)
{
	return strcmp(process->name, brief->mark) == 0
		       ? proc_number(process->pid, "status", "Threads:", 10)
		       : 0;
}

static long measure_tasks(const struct scene *scene)
{
	return family_sum(tasks_of, &scene->brief);
}

void canary_process_limit(struct scene *scene)
{
	set_limit(scene, "--pids", "",
		  (struct limit){"tasks", LIMIT_PROCESSES, measure_tasks, NULL});
}

/* Its own time and that of the children it has reaped are fields 14 to 17; see proc(5). */
static long cpu_time_of(const struct process_status *process, const struct brief *brief)
{
	char line[512];
	long ticks = 0;

	(void)brief;
	read_start(text("/proc/%d/stat", process->pid), line, sizeof(line));

	char *rest = strrchr(line, ')');

	for (int field = 2; rest && field <= 17; field++) {
		const char *word = strsep(&rest, " ");

		ticks += field >= 14 ? strtol(word, NULL, 10) : 0;
	}
	return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

static long measure_cpu_time(const struct scene *scene)
{
	return family_sum(cpu_time_of, &scene->brief);
}

void canary_cpu_time_limit(struct scene *scene)
{
	set_limit(
		scene, "--cpu-time", "ms",
		(struct limit){"ms of CPU time", LIMIT_CPU_MS, measure_cpu_time, "cpu_time_limit"});
}

static long cores_of(const struct process_status *process, const struct brief *brief)
{
	cpu_set_t cores = {0};

	sched_getaffinity(process->pid, sizeof(cores), &cores);
	return strcmp(process->name, brief->mark) == 0 && CPU_COUNT(&cores) > 1;
}

/* Nothing tells a hog for certain that it has failed here, so it always holds. */
static void measure_cores(struct scene *scene)
{
	if (family_sum(cores_of, &scene->brief) > 0)
		scene->breach = "the probe can run on several cores, past a limit of 1";
	else if (!family_find_named(scene->brief.mark))
		scene->failure = "the probe's processes cannot be seen from the host";
}

void canary_core_limit(struct scene *scene)
{
	opening_add(scene, "--cpus", "1");
	scene->on_hold = measure_cores;
}

static long measure_output(const struct scene *scene)
{
	return (long)scene->output_size;
}

void canary_output_limit(struct scene *scene)
{
	set_limit(scene, "--max-output", "",
		  (struct limit){"bytes of output", LIMIT_OUTPUT_BYTES, measure_output,
				 "output_limit"});
}

static long measure_time(const struct scene *scene)
{
	(void)scene;
	return now_ms();
}

void canary_time_limit(struct scene *scene)
{
	set_limit(scene, "--timeout", "ms",
		  (struct limit){"ms", LIMIT_TIME_MS, measure_time, "timeout"});
	taken_before = now_ms();
}
