/* The launcher's half of view.h, which the supervisor does not link. */
#include "protocol/view.h"

#include "base/scoped.h"

/* Those with no link are the host's own, and describe the machine but none of its processes. */
static const struct {
	const char *path;
	const char *link;
} kernel_files[] = {
	{"/dev/fd", "/proc/self/fd"},
	{"/dev/full", NULL},
	{"/dev/null", NULL},
	{"/dev/ptmx", NULL},
	{"/dev/pts/ptmx", NULL},
	{"/dev/random", NULL},
	{"/dev/stderr", "/proc/self/fd/2"},
	{"/dev/stdin", "/proc/self/fd/0"},
	{"/dev/stdout", "/proc/self/fd/1"},
	{"/dev/tty", NULL},
	{"/dev/urandom", NULL},
	{"/dev/zero", NULL},
	{"/proc/cpuinfo", NULL},
	{"/proc/filesystems", NULL},
	{"/proc/loadavg", NULL},
	{"/proc/meminfo", NULL},
	{"/proc/mounts", "self/mounts"},
	{"/proc/stat", NULL},
	{"/proc/sys/fs/file-max", NULL},
	{"/proc/sys/fs/nr_open", NULL},
	{"/proc/sys/fs/pipe-max-size", NULL},
	{"/proc/sys/kernel/cap_last_cap", NULL},
	{"/proc/sys/kernel/hostname", NULL},
	{"/proc/sys/kernel/ngroups_max", NULL},
	{"/proc/sys/kernel/osrelease", NULL},
	{"/proc/sys/kernel/ostype", NULL},
	{"/proc/sys/kernel/overflowgid", NULL},
	{"/proc/sys/kernel/overflowuid", NULL},
	{"/proc/sys/kernel/pid_max", NULL},
	{"/proc/sys/kernel/random/uuid", NULL},
	{"/proc/sys/kernel/threads-max", NULL},
	{"/proc/sys/vm/max_map_count", NULL},
	{"/proc/sys/vm/mmap_min_addr", NULL},
	{"/proc/sys/vm/overcommit_memory", NULL},
	{"/proc/tty/drivers", NULL},
	{"/proc/uptime", NULL},
	{"/proc/version", NULL},
	{"/proc/vmstat", NULL},
	{"/sys/devices/system/cpu", NULL},
	{"/sys/kernel/mm/transparent_hugepage", NULL},
};

static const char mounts[] = "cordon / cordon rw,nosuid 0 0\n"
			     "proc /proc proc rw,nosuid 0 0\n"
			     "sysfs /sys sysfs rw,nosuid 0 0\n"
			     "devtmpfs /dev devtmpfs rw,nosuid 0 0\n"
			     "devpts /dev/pts devpts rw,nosuid 0 0\n"
			     "tmpfs /dev/shm tmpfs rw,nosuid 0 0\n";

_Static_assert(FIRST_SYNTHETIC_MINOR == 1048320, "the devices below count up from it");

static const char mountinfo[] = "/ / rw,nosuid - cordon cordon rw\n"
				"2 1 0:1048321 / /proc rw,nosuid - proc proc rw\n"
				"3 1 0:1048322 / /sys rw,nosuid - sysfs sysfs rw\n"
				"4 1 0:1048323 / /dev rw,nosuid - devtmpfs devtmpfs rw\n"
				"5 1 0:1048324 / /dev/pts rw,nosuid - devpts devpts rw\n"
				"6 1 0:1048325 / /dev/shm rw,nosuid - tmpfs tmpfs rw\n";

/* A path is longer than those that it lies under. Among equals, the given order stands. */
static int compare_parts(const void *left_slot, const void *right_slot)
{
	const struct view_part *left = *(const struct view_part *const *)left_slot;
	const struct view_part *right = *(const struct view_part *const *)right_slot;
	size_t left_length = strlen(left->path);
	size_t right_length = strlen(right->path);

	if (left_length != right_length)
		return left_length < right_length ? -1 : 1;
	return (left > right) - (left < right);
}

struct view view_complete(const struct view *view)
{
	const size_t fixed_count = ARRAY_LENGTH(kernel_files) + 1;
	struct view_part *parts = must_have(calloc(fixed_count + view->count, sizeof(*parts)));
	scoped_free const struct view_part **order =
		must_have(calloc(view->count + 1, sizeof(const struct view_part *)));
	struct view complete = *view;

	complete.mounts = mounts;
	complete.mountinfo = mountinfo;
	complete.parts = parts;
	complete.count = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(kernel_files); i++)
		parts[complete.count++] = (struct view_part){
			.kind = kernel_files[i].link ? VIEW_KERNEL_LINK : VIEW_KERNEL_FILE,
			.path = kernel_files[i].path,
			.link = kernel_files[i].link,
		};
	parts[complete.count++] =
		(struct view_part){.kind = VIEW_EMPTY, .path = "/dev/shm", .mode = 01777};
	for (size_t i = 0; i < view->count; i++)
		order[i] = &view->parts[i];
	qsort(order, view->count, sizeof(const struct view_part *), compare_parts);
	for (size_t i = 0; i < view->count; i++)
		parts[complete.count++] = *order[i];
	return complete;
}
