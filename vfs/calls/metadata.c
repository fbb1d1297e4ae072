/* chmod, chown, utimes and truncate. Even through a descriptor, they change only the copy. */
#include "vfs/calls/metadata.h"

#include "vfs/calls/audit_hook.h"
#include "vfs/inotify/inotify.h"
#include "vfs/lower/metacopy.h"
#include "vfs/overlay/content.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/external.h"
#include "vfs/tree/lookup_cache.h"

static int check_times(struct node *node, const void *request);

static int change_node(struct node *node, const struct metadata_edit *edit)
{
	int result = may_change(node);

	if (result == 0)
		result = edit->check(node, edit->request);
	if (result < 0)
		return result;
	if (result > 0 && node_state(node).source == SOURCE_HOST)
		return 0; /* `chown -R` would copy the whole project for nothing */
	/* The mtime is the backing file's. */
	result = copy_up(node, edit->check == check_times && node_state(node).is_frozen
				       ? COPY_CONTENT
				       : COPY_METADATA);
	if (result < 0)
		return result;

	scoped_change(change);
	return node->overlay.dropped ? -ESTALE : edit->make(&change, node, edit->request);
}

static int change_once(const struct vfs_caller *caller, struct vfs_path path,
		       const struct metadata_edit *edit)
{
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node) {
		err = external_change_metadata(&place.descriptor);
		return err < 0 ? err : edit->unsupported;
	}
	/* Programs touch /dev/null, and set the mode of a terminal that they have made. */
	if (place.node->mount->kind == MOUNT_DEV && place.node->type == S_IFCHR)
		return edit->unsupported;
	err = change_node(place.node, edit);
	if (err != 0)
		return err;
	inotify_note_file(place.node, IN_ATTRIB);
	audit_file(caller, VFS_ATTRIBUTES_SET, place.node);
	return 0;
}

int metadata_change(const struct vfs_caller *caller, struct vfs_path path,
		    const struct metadata_edit *edit)
{
	scoped_session();
	return retry_while_stale(change_once(caller, path, edit));
}

mode_t vfs_program_owner(struct node *node, struct owner *out)
{
	const struct attributes attr = node_state(node).attr;

	*out = owner_shown(&attr);
	return attr.mode;
}

static int check_chmod(struct node *node, const void *request)
{
	struct attributes attr = node_state(node).attr;

	if (node->type == S_IFLNK)
		return -EOPNOTSUPP;
	if (!may_own(&attr))
		return -EPERM;
	return (attr.mode & ALLPERMS) == *(const mode_t *)request;
}

static int make_chmod(struct change *change, struct node *node, const void *request)
{
	struct node_state *state = change_touch(change, node);
	mode_t mode = *(const mode_t *)request;

	if (!may_keep_setgid(&state->attr))
		mode &= ~(mode_t)S_ISGID;
	state->attr.mode = node->type | mode;
	state->own_mode = true;
	return change_commit(change);
}

int vfs_chmod(const struct vfs_caller *caller, struct vfs_path path, mode_t mode)
{
	mode &= ALLPERMS;
	return metadata_change(caller, path,
			       &(struct metadata_edit){check_chmod, make_chmod, &mode, 0});
}

/* The mode that a change of the owner leaves, or a truncation by an ordinary user. */
static mode_t without_set_ids(const struct attributes *attr)
{
	const bool keeps_group = !(attr->mode & S_IXGRP) && may_keep_setgid(attr);

	if (S_ISDIR(attr->mode))
		return attr->mode;
	return attr->mode & ~(mode_t)(S_ISUID | (keeps_group ? 0 : S_ISGID));
}

static struct attributes with_owner(struct node *node, struct attributes before, struct owner owner)
{
	const struct owner shown = owner_shown(&before);
	struct attributes after = before;

	owner_store(&after,
		    (struct owner){owner.uid == shown.uid ? NO_ID : owner.uid,
				   owner.gid == shown.gid ? NO_ID : owner.gid},
		    node_parent(node));
	after.mode = without_set_ids(&before);
	if (after.mode != before.mode && !may_keep_setgid(&after))
		after.mode &= ~(mode_t)S_ISGID;
	return after;
}

static bool may_give(struct owner present, struct owner wanted)
{
	if (has_capability(CAP_CHOWN) || (wanted.uid == NO_ID && wanted.gid == NO_ID))
		return true;
	return present.uid == acting_owner().uid &&
	       (wanted.uid == NO_ID || wanted.uid == present.uid) &&
	       (wanted.gid == NO_ID || wanted.gid == present.gid || in_group(wanted.gid));
}

static int check_chown(struct node *node, const void *request)
{
	const struct owner *owner = request;
	const struct attributes before = node_state(node).attr;
	const struct attributes after = with_owner(node, before, *owner);

	if (!may_give(owner_shown(&before), *owner) ||
	    (after.mode != before.mode && !may_own(&before)))
		return -EPERM;
	return after.uid == before.uid && after.gid == before.gid && after.mode == before.mode;
}

static int make_chown(struct change *change, struct node *node, const void *request)
{
	struct node_state *state = change_touch(change, node);

	state->attr = with_owner(node, state->attr, *(const struct owner *)request);
	state->own_mode = true;
	return change_commit(change);
}

int vfs_chown(const struct vfs_caller *caller, struct vfs_path path, uid_t uid, gid_t gid)
{
	const struct owner owner = {uid, gid};

	return metadata_change(caller, path,
			       &(struct metadata_edit){check_chown, make_chown, &owner, 0});
}

int metadata_note_truncation(struct node *node)
{
	const struct attributes attr = node_state(node).attr;

	if (attr.mode == without_set_ids(&attr) || has_capability(CAP_FSETID))
		return 0;

	scoped_change(change);
	return make_chown(&change, node, &(struct owner){NO_ID, NO_ID});
}

static int check_times(struct node *node, const void *request)
{
	const struct timespec *times = request;
	struct attributes attr = node_state(node).attr;

	if (may_own(&attr))
		return 0;
	if (times[0].tv_nsec != UTIME_NOW || times[1].tv_nsec != UTIME_NOW)
		return -EPERM;
	return may_access(node, W_OK);
}

static void set_time(struct timespec *field, struct timespec value, struct timespec now)
{
	if (value.tv_nsec != UTIME_OMIT)
		*field = value.tv_nsec == UTIME_NOW ? now : value;
}

static int set_backing_times(struct change *change, struct node *node,
			     const struct timespec times[2])
{
	struct node_state *state = change_state(change, node);
	int err = 0;

	/* With its old mtime back, a copy that was written within one tick would seem untouched. */
	if (state->filled.tv_sec) {
		state->filled = (struct timespec){0};
		err = change_commit(change);
	}

	scoped_lock(&node->lock);
	node->overlay.flushed = false;
	cache_update_node(node);
	return err < 0 ? err : scratch_set_times(vfs.scratch, state->backing, times);
}

static int make_times(struct change *change, struct node *node, const void *request)
{
	const struct timespec *times = request;
	struct node_state *state = change_touch(change, node);

	if (state->backing)
		return set_backing_times(change, node, times);
	set_time(&state->attr.atime, times[0], state->attr.ctime);
	set_time(&state->attr.mtime, times[1], state->attr.ctime);
	return change_commit(change);
}

static bool valid_time(struct timespec time)
{
	return (time.tv_nsec >= 0 && time.tv_nsec < 1000000000) || time.tv_nsec == UTIME_NOW ||
	       time.tv_nsec == UTIME_OMIT;
}

int vfs_utimens(const struct vfs_caller *caller, struct vfs_path path,
		const struct timespec times[2])
{
	if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
		return 0;
	if (!valid_time(times[0]) || !valid_time(times[1]))
		return -EINVAL;
	return metadata_change(caller, path,
			       &(struct metadata_edit){check_times, make_times, times, 0});
}

static int truncate_once(const struct vfs_caller *caller, struct vfs_path path, off_t length)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node || place.node->type != S_IFREG)
		return place.node && place.node->directory ? -EISDIR : -EINVAL;
	err = may_change(place.node);
	if (err == 0)
		err = may_access(place.node, W_OK);
	if (err == 0 && length > 0 && place.node->use.executions == 0)
		err = copy_up_part(place.node, COPY_CONTENT, (uint64_t)length);
	/* What is opened for writing is always a backing file. */
	if (err == 0)
		err = open_content(place.node, O_WRONLY | (length ? 0 : O_TRUNC), &file.fd);
	if (err == 0)
		err = metadata_note_truncation(place.node);
	if (err < 0)
		return err;
	audit_file(caller, VFS_WRITTEN, place.node);
	change_note_truncation(place.node, (uint64_t)length);
	return scratch_truncate(file, length);
}

int vfs_truncate(const struct vfs_caller *caller, struct vfs_path path, off_t length)
{
	if (length < 0)
		return -EINVAL;

	scoped_session();
	return retry_while_stale(truncate_once(caller, path, length));
}

int metadata_open_flags(const struct vfs_caller *caller, struct node *node, int flags)
{
	struct vfs_task task;

	if ((flags & (O_ACCMODE | O_NONBLOCK | O_TRUNC | O_APPEND)) != (O_WRONLY | O_NONBLOCK) ||
	    !state_has_hosts_content(node_state(node)) ||
	    !metacopy_pays_off(node_state(node).attr.size) || node->use.executions > 0 ||
	    may_access(node, R_OK) < 0 || vfs.guests.describe(caller->tid, &task) < 0 ||
	    !task.never_writes)
		return flags;
	return flags & ~O_ACCMODE;
}
