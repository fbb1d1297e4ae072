/* Calls that make, move and remove the names of files. */
#include "supervisor/observe/attempts.h"
#include "syscalls/handlers/path.h"

long sys_mkdirat(struct task *task, const struct mkdirat_args *args)
{
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	return err < 0 ? err : vfs_mkdir(&task->caller, name.path, args->mode);
}

long sys_mknodat(struct task *task, const struct mknodat_args *args)
{
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	return err < 0 ? err : vfs_mknod(&task->caller, name.path, args->mode);
}

long sys_symlinkat(struct task *task, const struct symlinkat_args *args)
{
	struct guest_path text;
	struct named_file name;
	int err = guest_copy_path(task, args->text, &text);

	if (err == 0)
		err = name_file(task, args->dir, args->path, 0, &name);
	if (err == 0 && (err = vfs_symlink(&task->caller, text.text, name.path)) == 0)
		attempts_note_path(args->dir.nr, text.text);
	return err;
}

long sys_linkat(struct task *task, const struct linkat_args *args)
{
	struct named_file from;
	struct named_file to;

	if (args->flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
		return -EINVAL;

	int err = name_file(task, args->from_dir, args->from, args->flags, &from);

	if (err == 0)
		err = name_file(task, args->to_dir, args->to, 0, &to);
	from.path.follow = args->flags & AT_SYMLINK_FOLLOW;
	return err != 0 ? err : vfs_link(&task->caller, from.path, to.path);
}

long sys_unlinkat(struct task *task, const struct unlinkat_args *args)
{
	struct named_file name;

	if (args->flags & ~AT_REMOVEDIR)
		return -EINVAL;

	int err = name_file(task, args->dir, args->path, 0, &name);

	if (err < 0)
		return err;
	return args->flags ? vfs_rmdir(&task->caller, name.path)
			   : vfs_unlink(&task->caller, name.path);
}

long sys_renameat2(struct task *task, const struct renameat2_args *args)
{
	struct named_file from;
	struct named_file to;
	int err = name_file(task, args->from_dir, args->from, 0, &from);

	if (err == 0)
		err = name_file(task, args->to_dir, args->to, 0, &to);
	return err != 0 ? err : vfs_rename(&task->caller, from.path, to.path, args->flags);
}
