/* What a `git` command is up to. The loader tells that from its words, for the VFS. */
#pragma once

/*
 * `git add -A` and `git stash -u` fail at an untracked file that they cannot read. So Git's
 * listings leave withheld files out, which makes them as good as ignored.
 */
enum vfs_git_role {
	VFS_GIT_UNKNOWN,
	VFS_NOT_GIT,
	VFS_GIT_STATUS, /* reads no such file, and should say what the host's would */
	VFS_GIT,
	VFS_GIT_REFRESH, /* like `git status`, it may write the index, but stages nothing */
	VFS_GIT_REPACK,	 /* removes the directories of objects that it has emptied */
	VFS_GIT_CLEAN,	 /* takes a directory with only such files for empty, and must not fail */
};
