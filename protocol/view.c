/* The launcher's half of view.h, which the supervisor does not link. */
#include "protocol/view.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/replace.h"
#include "base/scoped.h"
#include "protocol/kernel_files.h"

enum {
	/* Fifty busy sandboxes leave their user half of the watches. */
	WATCH_SHARES = 100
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

static const struct task_file task_files[] = {
	{"auxv", S_IFREG | 0400, false, FROM_AUXV, NULL},
	{"cgroup", S_IFREG | 0444, true, FROM_TEXT, "0::/\n"},
	{"children", S_IFREG | 0444, false, FROM_HOST, NULL},
	{"cmdline", S_IFREG | 0444, true, FROM_CMDLINE, NULL},
	{"comm", S_IFREG | 0644, true, FROM_COMM, NULL},
	{"coredump_filter", S_IFREG | 0444, false, FROM_HOST, NULL},
	{"cpuset", S_IFREG | 0444, true, FROM_TEXT, "/\n"},
	{"environ", S_IFREG | 0400, false, FROM_HOST, NULL},
	{"gid_map", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"io", S_IFREG | 0400, false, FROM_HOST, NULL},
	{"limits", S_IFREG | 0444, false, FROM_HOST, NULL},
	{"loginuid", S_IFREG | 0444, true, FROM_TEXT, "4294967295"},
	{"maps", S_IFREG | 0444, false, FROM_MAPS, NULL},
	{"mountinfo", S_IFREG | 0444, true, FROM_MOUNTINFO, mountinfo},
	{"mounts", S_IFREG | 0444, true, FROM_TEXT, mounts},
	{"net", S_IFLNK | 0777, true, FROM_TEXT, "/proc/1/net"},
	{"ns", S_IFLNK | 0777, true, FROM_TEXT, "/proc/1/ns"},
	{"oom_adj", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"oom_score", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"oom_score_adj", S_IFREG | 0644, true, FROM_HOST, NULL},
	{"personality", S_IFREG | 0400, false, FROM_HOST, NULL},
	{"schedstat", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"sessionid", S_IFREG | 0444, true, FROM_TEXT, "4294967295"},
	{"setgroups", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"smaps", S_IFREG | 0444, false, FROM_MAPS, NULL},
	{"smaps_rollup", S_IFREG | 0444, false, FROM_HOST, NULL},
	{"stat", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"statm", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"status", S_IFREG | 0444, true, FROM_STATUS, NULL},
	{"uid_map", S_IFREG | 0444, true, FROM_HOST, NULL},
	{"wchan", S_IFREG | 0444, true, FROM_TEXT, "0"},
};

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

static int read_limit(const char *path)
{
	scoped_free char *text = NULL;

	return file_read((struct host_fd){AT_FDCWD}, path, 32, &text) > 0
		       ? (int)strtol(text, NULL, 10)
		       : 0;
}

struct view view_complete(const struct view *view)
{
	size_t fixed_count;
	const struct view_part *fixed = kernel_files(&fixed_count);
	struct view_part *parts = must_have(calloc(fixed_count + view->count, sizeof(*parts)));
	scoped_free const struct view_part **order =
		must_have(calloc(view->count + 1, sizeof(const struct view_part *)));
	const int of_machine = read_limit("/proc/sys/fs/inotify/max_user_watches");
	const int of_namespace = read_limit("/proc/sys/user/max_inotify_watches");
	struct view complete = *view;

	complete.most_watches = MIN(of_machine, of_namespace) / WATCH_SHARES;
	complete.task_files = task_files;
	complete.task_file_count = ARRAY_LENGTH(task_files);
	complete.parts = parts;
	complete.count = fixed_count;
	memcpy(parts, fixed, fixed_count * sizeof(*parts));
	for (size_t i = 0; i < view->count; i++)
		order[i] = &view->parts[i];
	qsort(order, view->count, sizeof(const struct view_part *), compare_parts);
	for (size_t i = 0; i < view->count; i++)
		parts[complete.count++] = *order[i];
	return complete;
}
