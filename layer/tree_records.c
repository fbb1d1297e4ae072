#include "layer/tree_records.h"

static struct record_entry stored_entry(const struct layer_entry *entry)
{
	return entry ? (struct record_entry){entry->parent->id, entry->name}
		     : (struct record_entry){0};
}

struct record record_of_target(const struct layer *layer)
{
	return (struct record){.type = RECORD_TARGET, .target = layer->target ? layer->target : ""};
}

struct record record_of_anchor(const struct layer_node *anchor)
{
	return (struct record){
		.type = RECORD_ANCHOR,
		.id = anchor->id,
		.entry = stored_entry(anchor->origin),
		.shows_host = anchor->shows_host,
	};
}

struct record record_of_node(const struct layer_node *node)
{
	return (struct record){
		.type = RECORD_NODE,
		.id = node->id,
		.entry = stored_entry(node->is_directory ? NULL : node->origin),
		.node = {node->state, node->birth, node->inode, node->link, node->xattrs,
			 node->xattrs_size},
	};
}

struct record record_of_baseline(const struct layer_entry *entry)
{
	return (struct record){
		.type = RECORD_BASELINE,
		.entry = stored_entry(entry),
		.baseline = *entry->baseline,
	};
}

struct record record_of_name(const struct layer_entry *entry)
{
	return (struct record){
		.type = RECORD_NAME,
		.id = entry->node ? entry->node->id : 0,
		.entry = stored_entry(entry),
		.name = {true, entry->covers},
	};
}

bool state_needs_record(const struct node_state *state)
{
	if (!S_ISDIR(state->attr.mode))
		return state->source == SOURCE_SCRATCH && state->attr.links > 0;
	return state->source == SOURCE_SCRATCH || state->own_mode || state->own_times ||
	       state->own_xattrs || state->removed || state->has_git_snapshot;
}
