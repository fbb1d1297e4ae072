#include "vfs/overlay/records.h"

static struct record record_at(enum record_type type, const struct node *node,
			       const struct entry *entry)
{
	struct record record = {.type = type, .id = node ? node->id : 0};

	if (entry)
		record.entry = (struct record_entry){entry->parent->id, entry->name};
	return record;
}

void record_target(struct journal *journal)
{
	journal_add(journal, &(struct record){.type = RECORD_TARGET, .target = vfs.target});
}

void record_anchor(struct journal *journal, struct node *directory)
{
	struct record record = record_at(RECORD_ANCHOR, directory, directory->origin);

	record.shows_host = directory->directory->shows_host && !is_home_root(directory);
	journal_add(journal, &record);
}

void record_baseline(struct journal *journal, struct entry *entry)
{
	struct record record = record_at(RECORD_BASELINE, NULL, entry);

	record.baseline = entry->baseline ? *entry->baseline : (struct baseline){0};
	journal_add(journal, &record);
}

void record_node(struct journal *journal, struct node *node, const struct node_state *state,
		 const struct blob *xattrs)
{
	struct record record = record_at(RECORD_NODE, node, node->directory ? NULL : node->origin);

	scoped_lock(&node->lock);
	record.node = (struct record_node){*state,
					   node->birth,
					   node->inode,
					   node->link,
					   xattrs ? xattrs->bytes : NULL,
					   xattrs ? xattrs->size : 0};
	journal_add(journal, &record);
}

void record_name(struct journal *journal, struct entry *entry, struct node *node,
		 struct record_name name)
{
	struct record record = record_at(RECORD_NAME, name.changed ? node : NULL, entry);

	record.name = name;
	journal_add(journal, &record);
}

static int compare_ids(const void *left, const void *right)
{
	uint64_t left_id = (*(struct node *const *)left)->id;
	uint64_t right_id = (*(struct node *const *)right)->id;

	return (left_id > right_id) - (left_id < right_id);
}

static int record_anchors(struct journal *journal)
{
	scoped_vector VECTOR(struct node *) anchors = {0};

	for_each_node(node) {
		if (node->id && node->directory && node->origin)
			vector_push(&anchors, node);
	}
	/* An anchor's id is above its parent's, so this order puts parents first. */
	if (anchors.count > 0)
		qsort(anchors.items, anchors.count, sizeof(struct node *), compare_ids);
	vector_for_each(anchor, &anchors)
		record_anchor(journal, *anchor);
	return anchors.failed ? -ENOMEM : 0;
}

static void record_entries(struct journal *journal, struct directory *directory)
{
	for_each_entry(entry, directory) {
		if (entry->baseline || entry->is_indexed)
			record_baseline(journal, entry);
		if (entry->changed || entry->is_indexed)
			record_name(journal, entry, entry->node,
				    (struct record_name){entry->changed, entry->covers});
	}
}

int record_tree(struct journal *journal)
{
	int err = journal_begin_frozen(journal, &vfs.frozen.layer);

	record_target(journal);
	if (err == 0)
		err = record_anchors(journal);
	for_each_node(node) {
		node->state.expected = (struct expectation){0};
		if (node->id && state_needs_record(&node->state))
			record_node(journal, node, &node->state, node->xattrs);
	}
	for_each_node(node) {
		if (node->id && node->directory)
			record_entries(journal, node->directory);
	}
	return err;
}
