#include "syscalls/handlers/path.h"

#include "supervisor/observe/attempts.h"

int name_file(struct task *task, struct guest_fd dir, struct guest_ptr path, unsigned flags,
	      struct named_file *out)
{
	out->path = (struct vfs_path){
		.dir = dir.nr,
		.text = out->copy.text,
		.follow = !(flags & AT_SYMLINK_NOFOLLOW),
		.empty_ok = flags & AT_EMPTY_PATH,
	};

	const int err = guest_copy_path(task, path, &out->copy);

	if (err == 0)
		attempts_note_path(dir.nr, out->copy.text);
	return err;
}

long descriptor_type(struct task *task, struct guest_fd fd)
{
	struct statx status;
	int err = vfs_stat(&task->caller, descriptor_path(fd), &status);

	return err < 0 ? err : status.stx_mode & S_IFMT;
}
