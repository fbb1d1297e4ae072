#include "vfs/overlay/unchanged_copies.h"

#include <sys/param.h>

#include "vfs/lower/git_directory.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/origin.h"
#include "vfs/overlay/change.h"
#include "vfs/tree/tags.h"

static bool has_host_changed(struct entry *entry)
{
	struct host_pin parent;
	struct statx status = {0};

	lock_take(&entry->parent->directory->lock);
	const struct baseline base = entry->baseline ? *entry->baseline : (struct baseline){0};

	lock_release(&entry->parent->directory->lock);
	if (!S_ISREG(base.mode) && !S_ISLNK(base.mode))
		return false;

	int err = origin_parent(entry, &parent);

	if (err == 0)
		err = stat_name(parent.fd, entry->name, &status);
	return err == -ENOENT ||
	       (err == 0 && (status.stx_ino != base.inode || status.stx_size != base.size ||
			     !same_time(time_of(status.stx_ctime), base.ctime)));
}

static bool has_same_bytes(struct scratch_file left, struct scratch_file right)
{
	char ours[16384];
	char theirs[sizeof(ours)];
	ssize_t size;

	do {
		size = read(left.fd.raw, ours, sizeof(ours));
		if (size < 0 || read(right.fd.raw, theirs, sizeof(theirs)) != size)
			return false;
	} while (size > 0 && memcmp(ours, theirs, (size_t)size) == 0);
	return size == 0;
}

static bool has_same_text(const char *link, struct scratch_file base)
{
	char text[PATH_MAX];

	return read(base.fd.raw, text, sizeof(text)) == (ssize_t)strlen(link) &&
	       memcmp(text, link, strlen(link)) == 0;
}

/* The caller holds the node's lock, so nobody can open it meanwhile. */
static bool is_idle_and_unchanged(struct node *node, const struct entry *entry)
{
	const struct baseline *base = entry->baseline;
	const struct node_state *state = &node->state;
	scoped_scratch_file copy = {HOST_FD_NONE};
	scoped_scratch_file original = {HOST_FD_NONE};
	struct statx status;

	if (base->content)
		scratch_open(vfs.scratch, scratch_content(base->content), O_RDONLY, &original);
	if (node->link)
		return has_same_text(node->link, original);
	if (scratch_open(vfs.scratch, scratch_content(state->backing), O_RDONLY, &copy) < 0 ||
	    tag_is_held(copy, 0) || stat_descriptor(copy.fd, &status) < 0)
		return false;
	if (base->is_refresh || base->content == state->backing)
		return true;
	if (!base->content)
		return node->origin == entry && status.stx_size == base->size &&
		       same_time(time_of(status.stx_ctime), state->filled) &&
		       same_time(time_of(status.stx_mtime), base->mtime);
	if (same_time(time_of(status.stx_ctime), node->overlay.differed))
		return false;
	if (has_same_bytes(copy, original))
		return true;
	if (later_time(file_time_now(), time_of(status.stx_ctime)))
		node->overlay.differed = time_of(status.stx_ctime);
	return false;
}

static bool claim(struct node *node, const struct entry *entry)
{
	const struct baseline *base = entry->baseline;

	scoped_lock(&node->lock);
	node->overlay.dropped = base && node->names == 1 && node->use.executions == 0 &&
				(node->state.attr.mode == base->mode || base->is_refresh) &&
				is_idle_and_unchanged(node, entry);
	return node->overlay.dropped;
}

static bool drop(struct entry *entry, struct node *node)
{
	scoped_change(change);
	const struct node *git_dir = git_directory_of(entry);

	if ((git_dir && git_dir->directory->has_git_snapshot) || entry->node != node ||
	    !claim(node, entry))
		return false;

	const bool is_base = entry->baseline->content == node_state(node).backing;

	change_state(&change, node)->attr.links = 0;
	change_restore(&change, entry);
	if (change_commit(&change) < 0) {
		scoped_lock(&node->lock);
		node->overlay.dropped = false;
		return false;
	}
	if (is_base)
		node->overlay.is_base = false;

	/* A rename or a removal that is under way looks at the entry again. */
	scoped_lock(&entry->parent->directory->lock);
	lookup_refresh(entry);
	return true;
}

bool unchanged_copy_drop(struct entry *entry)
{
	struct node *node = entry->node;

	return entry->changed && node && !node->directory &&
	       entry->parent->mount->kind == MOUNT_TARGET && entry->parent->directory->shows_host &&
	       has_host_changed(entry) && drop(entry, node);
}

void unchanged_copies_drop_in(struct node *directory)
{
	scoped_vector VECTOR(struct entry *) changed = {0};

	if (!directory->id || directory->mount->kind != MOUNT_TARGET ||
	    !directory->directory->shows_host)
		return;
	lock_take(&directory->directory->lock);
	for_each_entry(entry, directory->directory) {
		if (entry->changed && entry->baseline)
			vector_push(&changed, entry);
	}
	lock_release(&directory->directory->lock);
	vector_for_each(entry, &changed)
		unchanged_copy_drop(*entry);
}
