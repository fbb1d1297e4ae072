#include "syscalls/handlers/reports.h"

#include "base/text.h"
#include "netstack-shim/net.h"
#include "protocol/emulator.h"
#include "syscalls/handlers/forwarded.h"

static int write_report(struct task *task, const char *path, struct host_fd *out)
{
	scoped_writer facts = {0};
	scoped_free char *text = NULL;

	wire_put_string(&facts, path);
	if (text_starts(path, "/proc/1/net/"))
		net_list_sockets(&facts);
	else if (text_equal(path, "/proc/locks"))
		vfs_list_locks(&facts);

	const struct emulator_question question = {
		{.kind = EMULATOR_FILE}, facts.data, facts.size, forwarded_meet_need, task};
	const int64_t size = facts.failed ? -ENOMEM : emulator_ask(question, &text);

	return size < 0 ? (int)size : vfs_seal_kernel_file(path, text, (size_t)size, out);
}

int open_or_report(struct task *task, struct vfs_path path, int flags, mode_t mode,
		   struct host_fd *out)
{
	const int result = vfs_open(&task->caller, path, flags, mode, out);

	return result > 0 ? write_report(task, supervisor.plan->view.parts[result - 1].path, out)
			  : result;
}

void report_anew(struct task *task, struct guest_fd fd)
{
	scoped_fd fresh = HOST_FD_NONE;
	char path[PATH_MAX];

	if (vfs_name_kernel_file(&task->caller, fd.nr, path) &&
	    open_or_report(task, (struct vfs_path){AT_FDCWD, .text = path},
			   O_RDONLY | O_NONBLOCK | O_NOFOLLOW, 0, &fresh) == 0)
		guest_replace_fd(task, fd, fresh,
				 vfs_descriptor_flags(&task->caller, fd.nr) & O_CLOEXEC);
}
