#include "vfs/proc/readlink.h"

#include <stdio.h>

#include "vfs/proc/proc.h"

static int external_name(const struct descriptor *descriptor, char out[PATH_MAX])
{
	static const char synthetic[] = "/memfd:" SYNTHETIC_PREFIX;
	scoped_pin pin = {HOST_FD_NONE};
	char name[PATH_MAX];
	const char *rest = name;
	int err = descriptor_pin(descriptor, &pin);

	if (err == 0)
		err = host_name_of(pin.fd, name);
	if (err < 0)
		return err;
	if (proc_is_in_scratch(name))
		return snprintf(out, PATH_MAX, "/ (deleted)");
	if (text_starts(name, synthetic)) {
		rest += strlen(synthetic);
		return snprintf(out, PATH_MAX, "%.*s", (int)strcspn(rest, " "), rest);
	}

	const char *prefix = proc_guest_prefix(&rest);
	const int length = snprintf(out, PATH_MAX, "%s%s", prefix, rest);

	return length < PATH_MAX ? length : -ENAMETOOLONG;
}

int proc_readlink(const struct vfs_caller *caller, struct node *link, char out[PATH_MAX])
{
	static const char suffix[] = " (deleted)";
	struct vfs_task task;
	struct place place;
	bool deleted;

	if (link->proc->kind == PROC_SELF)
		return snprintf(out, PATH_MAX, "%d", caller->pid);
	if (link->proc->kind == PROC_THREAD_SELF)
		return snprintf(out, PATH_MAX, "%d/task/%d", caller->pid, caller->tid);
	if (link->proc->kind == PROC_EXE && vfs.guests.describe(link->proc->tid, &task) == 0 &&
	    !task.program)
		return snprintf(out, PATH_MAX, "/memfd:program%s", suffix);

	int err = proc_follow(caller, link, &place);

	if (err < 0)
		return err;
	if (!place.node)
		return external_name(&place.descriptor, out);

	int length = node_path(place.node, out, &deleted);

	if (length < 0 || !deleted)
		return length;
	if ((size_t)length + sizeof(suffix) > PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(out + length, suffix, sizeof(suffix));
	return length + (int)strlen(suffix);
}

bool proc_name_open_file(const struct descriptor *descriptor, char out[PATH_MAX])
{
	return !descriptor->node && S_ISREG(descriptor->real.stx_mode) &&
	       external_name(descriptor, out) > 0 &&
	       (text_starts(out, "/proc/") || text_starts(out, "/sys/"));
}

bool vfs_name_kernel_file(const struct vfs_caller *caller, int fd, char out[PATH_MAX])
{
	scoped_session();
	struct descriptor descriptor;

	return descriptor_identify(caller->tid, fd, &descriptor) == 0 &&
	       descriptor.real.stx_nlink == 0 && proc_name_open_file(&descriptor, out);
}
