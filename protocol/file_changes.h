/* What a guest has done to a file, as the audit log is told. */
#pragma once

enum vfs_change_kind {
	VFS_CREATED,
	VFS_WRITTEN, /* opened to write, for the first time */
	VFS_REMOVED,
	VFS_RENAMED,
	VFS_EXCHANGED,
	VFS_ATTRIBUTES_SET,
	VFS_CHANGE_KINDS,
};
