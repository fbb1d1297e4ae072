#include "layer/edit.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "layer/git_state.h"

struct layer_node *layer_add_anchor(struct layer *layer, struct layer_entry *entry)
{
	if (!entry->anchor)
		layer_new_anchor(layer, ++layer->last_id, entry)->shows_host = true;
	return entry->anchor;
}

struct layer_entry *layer_add_path(struct layer *layer, const char *path)
{
	scoped_free char *names = text_copy(path);
	struct layer_entry *entry = NULL;
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		entry = layer_add_entry(layer, entry ? layer_add_anchor(layer, entry) : layer->root,
					name);
	return entry;
}

struct layer_node *layer_add_node(struct layer *layer, mode_t mode, const char *link)
{
	struct layer_node *node = layer_new_node(layer, ++layer->last_id, mode & S_IFMT, link);

	node->birth = file_time_now();
	node->inode = FIRST_SCRATCH_INODE + node->id;
	node->state.source = SOURCE_SCRATCH;
	node->state.attr = (struct attributes){
		.mode = mode,
		.uid = geteuid(),
		.gid = getegid(),
		.links = 1, /* of a directory: not counted */
		.size = S_ISDIR(mode) ? 4096 : (link ? strlen(link) : 0),
		.atime = node->birth,
		.mtime = node->birth,
		.ctime = node->birth,
	};
	return node;
}

static int create_file(struct layer *layer, uint64_t *number, struct scratch_file *out)
{
	*number = ++layer->last_id;
	if (!vector_push(&layer->made, *number) || !vector_push(&layer->unowned, *number))
		return -ENOMEM;
	/* An edit that was never saved may have used the number. */
	scratch_remove(layer->scratch, scratch_content(*number));
	return scratch_create_content(layer->scratch, *number, O_WRONLY, out);
}

int layer_add_copy(struct layer *layer, struct host_fd source, uint64_t size, uint64_t *number)
{
	scoped_scratch_file copy = {HOST_FD_NONE};
	off_t result = create_file(layer, number, &copy);

	if (result == 0)
		result = scratch_fill(copy, source, (off_t)size);
	return result < 0 ? (int)result : 0;
}

int layer_add_bytes(struct layer *layer, const void *bytes, size_t size, uint64_t *number)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	const int err = create_file(layer, number, &file);

	return err < 0 ? err : host_fd_write_all(file.fd, bytes, size);
}

int layer_add_content(struct layer *layer, struct layer_node *node, struct host_fd source,
		      uint64_t size, struct timespec mtime)
{
	const struct timespec times[] = {mtime, mtime};
	const int err = layer_add_copy(layer, source, size, &node->state.backing);

	node->state.is_frozen = false;
	return err < 0 ? err : scratch_set_times(layer->scratch, node->state.backing, times);
}

void layer_abandon_edits(struct layer *layer)
{
	vector_for_each(number, &layer->made)
		scratch_remove(layer->scratch, scratch_content(*number));
	vector_clear(&layer->made);
}

void layer_change_name(struct layer_entry *entry, struct layer_node *node, bool covers)
{
	layer_set_name(entry, node, (struct record_name){.changed = true, .covers = covers});
	layer_note_change_in(entry->parent);
}

void layer_restore_name(struct layer_entry *entry)
{
	layer_set_name(entry, entry->anchor, (struct record_name){0});
}

void layer_forget_state(struct layer_node *anchor)
{
	anchor->state = (struct node_state){.attr.mode = S_IFDIR, .source = SOURCE_HOST};
}

/* NOLINTBEGIN(misc-no-recursion): anchors are as deep as the host's own directories. */
/* Makes an anchor a directory of the layer's own, which shows nothing of the host's. */
static void detach(struct layer_node *node)
{
	struct attributes *attr = &node->state.attr;

	if (attr->mode == S_IFDIR && !node->state.own_mode)
		*attr = (struct attributes){
			.mode = S_IFDIR | 0755, .uid = geteuid(), .gid = getegid()};
	attr->links = 1;
	node->state.source = SOURCE_SCRATCH;
	node->inode = FIRST_SCRATCH_INODE + node->id;
	node->origin = NULL;
	node->shows_host = false;
	node->state.has_git_snapshot = false;
	for_each_layer_entry(entry, node) {
		struct layer_node *shown = layer_shown(entry);

		if (entry->anchor)
			detach(move_pointer(&entry->anchor));
		layer_set_baseline(entry, NULL);
		layer_set_name(entry, shown, (struct record_name){.changed = shown != NULL});
	}
}

void layer_forget_entry(struct layer_entry *entry)
{
	if (entry->anchor && entry->changed)
		detach(move_pointer(&entry->anchor));
	else if (entry->anchor && entry->anchor->shows_host)
		layer_forget(entry->anchor);
	layer_set_baseline(entry, NULL);
	layer_restore_name(entry);
}

void layer_forget(struct layer_node *anchor)
{
	const bool keeps_snapshot = anchor->keeps_git_snapshot;

	layer_forget_state(anchor);
	anchor->state.has_git_snapshot = keeps_snapshot;
	for_each_layer_entry(entry, anchor) {
		if (!keeps_snapshot || !git_is_state_name(entry->name))
			layer_forget_entry(entry);
	}
}
/* NOLINTEND(misc-no-recursion) */
