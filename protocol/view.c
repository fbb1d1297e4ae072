/* The launcher's half of view.h, which the supervisor does not link. */
#include "protocol/view.h"

#include "base/scoped.h"
#include "protocol/kernel_files.h"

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
	size_t fixed_count;
	const struct view_part *fixed = kernel_files(&fixed_count);
	struct view_part *parts = must_have(calloc(fixed_count + view->count, sizeof(*parts)));
	scoped_free const struct view_part **order =
		must_have(calloc(view->count + 1, sizeof(const struct view_part *)));
	struct view complete = *view;

	complete.mounts = mounts;
	complete.mountinfo = mountinfo;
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
