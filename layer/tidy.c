/* Removes the backing files that a layer has no use for; layer/save.h declares this. */
#include <fcntl.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/readdir.h"
#include "layer/save.h"

struct search {
	const struct layer *layer;
	struct id_map used;
	struct backing_list unused;
};

static int note_use(struct search *search, uint64_t number)
{
	return id_map_put(&search->used, (struct file_id){.inode = number}, search);
}

static bool is_used(const struct search *search, uint64_t number)
{
	return id_map_get(&search->used, (struct file_id){.inode = number});
}

static int note_files_of(struct search *search, const struct layer_node *node, bool has_name)
{
	int err = has_name ? note_use(search, node->state.backing) : 0;

	for_each_layer_entry(entry, node) {
		if (err == 0 && entry->baseline)
			err = note_use(search, entry->baseline->content);
	}
	return err;
}

/* No journal names what is not content, or has a number that will be given out again. */
static int sort_out(void *self, const struct dir_name *found)
{
	struct search *search = self;
	const struct scratch_name name = scratch_name_parse(found->name);

	if (name.kind != SCRATCH_CONTENT || name.number > search->layer->last_id)
		scratch_remove(search->layer->scratch, name);
	else if (!is_used(search, name.number))
		vector_push(&search->unused, name.number);
	return 0;
}

static void list_unused_in_pause(struct search *search, const struct backing_list *numbers)
{
	vector_for_each(number, numbers) {
		if (!is_used(search, *number) && !layer_file_is_open(search->layer, *number))
			vector_push(&search->unused, *number);
	}
}

static void finish(struct search *search)
{
	vector_for_each(number, &search->unused)
		scratch_remove(search->layer->scratch, scratch_content(*number));
	vector_clear(&search->unused);
	id_map_free(&search->used);
}

static bool is_running(const struct layer *layer)
{
	scoped_fd sandbox = HOST_FD_NONE;

	return directory_open(layer->scratch.data, "..", &sandbox) == 0 &&
	       directory_is_in_use(sandbox);
}

int layer_tidy(struct layer *layer)
{
	struct search search = {.layer = layer};
	int err = 0;

	if (!host_fd_valid(layer->scratch.data))
		return 0;
	layer_find_reachable(layer);
	for_each_layer_node(node, layer) {
		if (err == 0 && node->is_reachable)
			err = note_files_of(&search, node, true);
	}
	if (err == 0 && is_running(layer))
		list_unused_in_pause(&search, &layer->unowned);
	else if (err == 0)
		err = readdir_each(layer->scratch.data, sort_out, &search);
	finish(&search);
	return err;
}

static int sync_journal(struct host_fd sandbox)
{
	scoped_fd journal = HOST_FD_NONE;

	return host_fd_open_at(sandbox, JOURNAL_NAME, O_RDONLY | O_NOFOLLOW, &journal)
		       ?: (int)checked(fdatasync(journal.raw));
}

int layer_remove_leftovers(struct layer *layer, struct host_fd sandbox)
{
	struct search search = {.layer = layer};
	int err = 0;

	for_each_layer_node(node, layer) {
		if (err == 0)
			err = note_files_of(&search, node,
					    node->names > 0 || node->unseen_names > 0);
	}
	if (err == 0)
		err = readdir_each(layer->scratch.data, sort_out, &search);
	/*
	 * The journal on the disk may still name them. On a full disk the sync may fail, and
	 * removing must work then most of all.
	 */
	if (search.unused.count > 0 && layer_sync(layer) == 0)
		sync_journal(sandbox);
	finish(&search);
	return err;
}
