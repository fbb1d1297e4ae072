/* Calls that make, move and remove names. */
#include "syscalls/path.h"

long sys_mkdirat(struct task *task, const struct mkdirat_args *args)
{
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	return err < 0 ? err : vfs_mkdir(&task->caller, name.path, args->mode);
}

long sys_mkdir(struct task *task, const struct mkdir_args *args)
{
	return sys_mkdirat(task, &(struct mkdirat_args){CWD, args->path, args->mode});
}

long sys_mknodat(struct task *task, const struct mknodat_args *args)
{
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	return err < 0 ? err : vfs_mknod(&task->caller, name.path, args->mode);
}

long sys_mknod(struct task *task, const struct mknod_args *args)
{
	return sys_mknodat(task, &(struct mknodat_args){CWD, args->path, args->mode, args->device});
}

long sys_symlinkat(struct task *task, const struct symlinkat_args *args)
{
	struct guest_path text;
	struct named_file name;
	int err = guest_copy_path(task, args->text, &text);

	if (err == 0)
		err = name_file(task, args->dir, args->path, 0, &name);
	return err != 0 ? err : vfs_symlink(&task->caller, text.text, name.path);
}

long sys_symlink(struct task *task, const struct symlink_args *args)
{
	return sys_symlinkat(task, &(struct symlinkat_args){args->text, CWD, args->path});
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

long sys_link(struct task *task, const struct link_args *args)
{
	return sys_linkat(task, &(struct linkat_args){CWD, args->from, CWD, args->to, 0});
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

long sys_unlink(struct task *task, const struct unlink_args *args)
{
	return sys_unlinkat(task, &(struct unlinkat_args){CWD, args->path, 0});
}

long sys_rmdir(struct task *task, const struct rmdir_args *args)
{
	return sys_unlinkat(task, &(struct unlinkat_args){CWD, args->path, AT_REMOVEDIR});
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

long sys_renameat(struct task *task, const struct renameat_args *args)
{
	return sys_renameat2(task, &(struct renameat2_args){args->from_dir, args->from,
							    args->to_dir, args->to, 0});
}

long sys_rename(struct task *task, const struct rename_args *args)
{
	return sys_renameat2(task, &(struct renameat2_args){CWD, args->from, CWD, args->to, 0});
}
