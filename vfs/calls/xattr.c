/*
 * Extended attributes, in the `user.` namespace, and access control lists. They are node data:
 * pairs of a string and a bytes field in one blob.
 */
#include <sys/xattr.h>

#include "base/text.h"
#include "vfs/calls/acl.h"
#include "vfs/calls/metadata.h"
#include "vfs/calls/xattr.h"
#include "vfs/lower/lookup.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"

/* For one file. It leaves room for the largest value that Linux allows. Past it: ENOSPC. */
enum {
	XATTR_BYTES_LIMIT = 96 << 10
};

static bool can_have_xattrs(const struct node *node)
{
	return node && (node->type == S_IFREG || node->directory) && !mount_is_kernel(node->mount);
}

static int load(struct node *node, struct wire_writer *out)
{
	struct node_state state = node_state(node);

	if (state.source == SOURCE_HOST && !state.own_xattrs) {
		scoped_pin pin = {HOST_FD_NONE};
		struct statx status;
		int err = state.withheld ? -ESTALE : lookup_pin_origin(node, &pin, &status);

		if (err < 0)
			return err == -ESTALE ? 0 : err;
		return host_read_xattrs(pin, out);
	}

	scoped_lock(&node->lock);
	if (node->xattrs)
		wire_put_raw(out, node->xattrs->bytes, node->xattrs->size);
	return out->failed ? -ENOMEM : 0;
}

static bool next_xattr(struct wire_reader *in, struct vfs_xattr *out)
{
	out->name = wire_get_string(in);
	out->value = wire_get_bytes(in, &out->size);
	return !in->failed;
}

static struct wire_reader reader_of(const struct wire_writer *all)
{
	return (struct wire_reader){.next = all->data, .left = all->size};
}

static bool find(const struct wire_writer *all, const char *name, struct vfs_xattr *out)
{
	for (struct wire_reader in = reader_of(all); next_xattr(&in, out);) {
		if (strcmp(out->name, name) == 0)
			return true;
	}
	return false;
}

static bool is_access_list(const struct vfs_xattr *xattr)
{
	return strcmp(xattr->name, XATTR_NAME_POSIX_ACL_ACCESS) == 0;
}

int vfs_getxattr(const struct vfs_caller *caller, struct vfs_path path, const char *name,
		 struct wire_writer *out)
{
	scoped_session();
	scoped_writer all = {0};
	struct vfs_xattr found;
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!text_starts(name, "user.") && !acl_is_name(name))
		return text_starts(name, "security.") || text_starts(name, "system.") ||
				       text_starts(name, "trusted.")
			       ? -ENODATA
			       : -EOPNOTSUPP;
	if (!can_have_xattrs(place.node))
		return -ENODATA;
	err = acl_is_name(name) ? 0 : may_access(place.node, R_OK);
	if (err == 0)
		err = load(place.node, &all);
	if (err < 0)
		return err;
	if (!find(&all, name, &found))
		return -ENODATA;
	wire_put_raw(out, found.value, found.size);
	if (!out->failed && is_access_list(&found) && acl_is_valid(found.value, found.size))
		acl_take_mode(out->data + out->size - found.size, found.size,
			      node_state(place.node).attr.mode);
	return out->failed ? -ENOMEM : 0;
}

int vfs_listxattr(const struct vfs_caller *caller, struct vfs_path path, struct wire_writer *out)
{
	scoped_session();
	scoped_writer all = {0};
	struct vfs_xattr found;
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err == 0 && can_have_xattrs(place.node))
		err = load(place.node, &all);
	if (err < 0)
		return err;
	for (struct wire_reader in = reader_of(&all); next_xattr(&in, &found);)
		wire_put_raw(out, found.name, strlen(found.name) + 1);
	return out->failed ? -ENOMEM : 0;
}

static void put_xattr(struct wire_writer *out, const struct vfs_xattr *xattr)
{
	wire_put_string(out, xattr->name);
	wire_put_bytes(out, xattr->value, xattr->size);
}

/* The node's attributes as they would be after the request. */
static int edited(struct node *node, const struct vfs_xattr *request, struct wire_writer *out)
{
	scoped_writer all = {0};
	struct vfs_xattr other;
	int err = load(node, &all);
	bool exists = find(&all, request->name, &other);

	if (err < 0)
		return err;
	if (exists && (request->flags & XATTR_CREATE))
		return -EEXIST;
	if (!exists && !acl_is_name(request->name) &&
	    (!request->value || (request->flags & XATTR_REPLACE)))
		return -ENODATA;
	for (struct wire_reader in = reader_of(&all); next_xattr(&in, &other);) {
		if (strcmp(other.name, request->name) != 0)
			put_xattr(out, &other);
	}
	if (request->value && (!is_access_list(request) || acl_is_extended(request->size)))
		put_xattr(out, request);
	if (out->failed)
		return -ENOMEM;
	return out->size > XATTR_BYTES_LIMIT ? -ENOSPC : 0;
}

/* Returns 1 if nothing would change, as when `cp -p` removes a list that is not there. */
static int check_list(struct node *node, const struct vfs_xattr *request)
{
	const struct attributes attr = node_state(node).attr;
	scoped_writer before = {0};
	scoped_writer after = {0};

	if (!can_have_xattrs(node))
		return -EOPNOTSUPP; /* tools then fall back on chmod */
	if (request->value && !acl_is_valid(request->value, request->size))
		return -EINVAL;
	if (request->value && !is_access_list(request) && !node->directory)
		return -EACCES;

	const int err =
		may_own(&attr) ? load(node, &before) ?: edited(node, request, &after) : -EPERM;

	return err < 0 ? err : before.size == after.size && !request->value;
}

static int check_set(struct node *node, const void *self)
{
	const struct vfs_xattr *request = self;
	struct attributes attr = node_state(node).attr;
	scoped_writer result = {0};

	if (acl_is_name(request->name))
		return check_list(node, request);
	if (!text_starts(request->name, "user."))
		return -EOPNOTSUPP;
	if (strcmp(request->name, "user.") == 0)
		return -EINVAL;
	if (!can_have_xattrs(node) || (node->directory && (attr.mode & S_ISVTX) && !may_own(&attr)))
		return -EPERM;

	int err = may_access(node, W_OK);

	return err < 0 ? err : edited(node, request, &result);
}

static int make_set(struct change *change, struct node *node, const void *request)
{
	scoped_writer result = {0};
	int err = edited(node, request, &result);

	if (err < 0)
		return err;

	struct blob *xattrs = blob_create(result.data, result.size);

	if (!xattrs)
		return -ENOMEM;

	struct node_state *state = change_touch(change, node);
	const struct vfs_xattr *xattr = request;

	if (xattr->value && is_access_list(xattr)) {
		state->attr.mode = (state->attr.mode & ~(mode_t)ACCESSPERMS) |
				   acl_to_mode(xattr->value, xattr->size);
		state->own_mode = true;
	}
	change_xattrs(change, node, xattrs);
	return change_commit(change);
}

int vfs_setxattr(const struct vfs_caller *caller, struct vfs_path path,
		 const struct vfs_xattr *xattr)
{
	if (xattr->flags & ~(XATTR_CREATE | XATTR_REPLACE))
		return -EINVAL;

	struct vfs_xattr request = *xattr;

	if (acl_is_name(request.name) && request.value && acl_is_empty(request.value, request.size))
		request.value = NULL;
	return metadata_change(caller, path,
			       &(struct metadata_edit){check_set, make_set, &request, -EOPNOTSUPP});
}

bool xattr_inherit_list(struct node *parent, struct node *node)
{
	scoped_writer all = {0};
	scoped_writer own = {0};
	struct vfs_xattr list;

	if (load(parent, &all) < 0 || !find(&all, XATTR_NAME_POSIX_ACL_DEFAULT, &list) ||
	    !acl_is_valid(list.value, list.size))
		return false;
	node->state.attr.mode &= ~(mode_t)ACCESSPERMS | acl_to_mode(list.value, list.size);
	if (node->directory)
		put_xattr(&own, &list);
	list.name = XATTR_NAME_POSIX_ACL_ACCESS;
	if (acl_is_extended(list.size))
		put_xattr(&own, &list);
	node->xattrs = own.size > 0 && !own.failed ? blob_create(own.data, own.size) : NULL;
	node->state.own_xattrs = node->xattrs != NULL;
	return true;
}
