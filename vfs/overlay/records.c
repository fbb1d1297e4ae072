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
