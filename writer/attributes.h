/*
 * What a host's file has that no guest can see or change: its owner, its ACLs, its label and its
 * other extended attributes.
 */
#pragma once

#include "base/walker.h"

/*
 * Gives `file` those of the regular file or directory at `path`, and no ACL that this lacks. What
 * we have no right to give is named in a message. `file` must be writable for its owner.
 */
int attributes_copy(struct walker *walker, const char *path, struct host_fd file);

/* Whether it has none but those that any new file of ours has. */
bool attributes_are_plain(struct walker *walker, const char *path);
/* Whether a new file in this directory gets a group, an ACL or a label from it. */
bool attributes_are_inherited(struct walker *walker, const char *directory);
bool attributes_have_default_acl(struct walker *walker, const char *directory);

/*
 * The mode to create a file with under a default ACL, given the one that it has in the sandbox.
 * Linux ignores the umask there, so a mode that only the umask has narrowed is widened again.
 */
mode_t attributes_mode_under_acl(mode_t mode);

/* Whether this error of chmod(2) or its like, on a file of ours, means that nothing is stored. */
static inline bool is_unsupported(long err)
{
	return err == -EPERM || err == -EOPNOTSUPP || err == -ENOSYS;
}
