/* Reading directories, and the working directory. */
#include <dirent.h>
#include <stddef.h>
#include <string.h>

#include "syscalls/handlers/path.h"
#include "syscalls/handlers/reports.h"

/* A larger buffer is filled only this far; callers go on until they get nothing. */
enum {
	DIRENT_BYTES = 32 << 10
};

struct dirent_buffer {
	struct vfs_dirent_sink sink;
	struct task *task;
	struct guest_ptr to;
	bool old_layout; /* getdents: the type comes last, and not before the name */
	size_t room;
	size_t used;
	_Alignas(struct dirent64) char bytes[DIRENT_BYTES];
};

static bool take_dirent(struct vfs_dirent_sink *sink, const struct vfs_dirent *dirent)
{
	struct dirent_buffer *buffer = (struct dirent_buffer *)sink;
	const size_t type_at = offsetof(struct dirent64, d_type);
	size_t name_size = strlen(dirent->name) + 1;
	uint16_t size = (uint16_t)((type_at + 1 + name_size + 7) & ~(size_t)7);
	char *record = buffer->bytes + buffer->used;

	if (size > buffer->room - buffer->used)
		return false;
	memset(record, 0, size);
	memcpy(record + offsetof(struct dirent64, d_ino), &dirent->inode, sizeof(dirent->inode));
	memcpy(record + offsetof(struct dirent64, d_off), &dirent->next, sizeof(dirent->next));
	memcpy(record + offsetof(struct dirent64, d_reclen), &size, sizeof(size));
	memcpy(record + type_at + !buffer->old_layout, dirent->name, name_size);
	record[buffer->old_layout ? size - 1U : type_at] = (char)dirent->type;
	buffer->used += size;
	return true;
}

static long deliver_dirents(struct vfs_dirent_sink *sink, bool at_end)
{
	struct dirent_buffer *buffer = (struct dirent_buffer *)sink;

	if (buffer->used == 0)
		return at_end ? 0 : -EINVAL;

	int err = guest_write(buffer->task, buffer->to, buffer->bytes, buffer->used);

	return err < 0 ? err : (long)buffer->used;
}

static long read_directory(struct task *task, const struct getdents64_args *args, bool old_layout)
{
	struct dirent_buffer buffer;

	buffer.sink = (struct vfs_dirent_sink){take_dirent, deliver_dirents};
	buffer.task = task;
	buffer.to = args->buffer;
	buffer.old_layout = old_layout;
	buffer.room = (unsigned)args->size < DIRENT_BYTES ? (unsigned)args->size : DIRENT_BYTES;
	buffer.used = 0;
	return vfs_read_directory(&task->caller, args->fd.nr, &buffer.sink);
}

long sys_getdents64(struct task *task, const struct getdents64_args *args)
{
	return read_directory(task, args, false);
}

#if HAS_LEGACY_CALLS
long sys_getdents(struct task *task, const struct getdents_args *args)
{
	return read_directory(task, &(struct getdents64_args){args->fd, args->buffer, args->size},
			      true);
}
#endif

long sys_lseek(struct task *task, const struct lseek_args *args)
{
	int err = vfs_seek_directory(&task->caller, args->fd.nr, args->offset);

	if (err == -ENOTDIR && args->offset == 0)
		report_anew(task, args->fd);
	if (err == -ENOTDIR)
		return CALL_CONTINUE;
	return err < 0 ? err : (long)args->offset;
}

long sys_getcwd(struct task *task, const struct getcwd_args *args)
{
	char path[PATH_MAX];
	int length = vfs_getcwd(&task->caller, path);

	if (length < 0)
		return length;
	if ((uint64_t)length >= args->size)
		return -ERANGE;

	int err = guest_write(task, args->buffer, path, (size_t)length + 1);

	return err < 0 ? err : length + 1;
}

long sys_chdir(struct task *task, const struct chdir_args *args)
{
	struct named_file name;
	int err = name_file(task, CWD, args->path, 0, &name);

	return err < 0 ? err : vfs_chdir(&task->caller, name.path);
}

long sys_fchdir(struct task *task, const struct fchdir_args *args)
{
	if (args->fd.nr < 0)
		return -EBADF;
	return vfs_chdir(&task->caller, (struct vfs_path){args->fd.nr, "", .empty_ok = true});
}

long sys_umask(struct task *task, const struct umask_args *args)
{
	return vfs_context_set_umask(task->caller.context, args->mask);
}
