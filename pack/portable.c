#include "pack/portable.h"

#include <limits.h>
#include <linux/limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Under --root, it stands for a user inside who has the operator's number. */
#define NAMESAKE UINT32_MAX

enum {
	MOST_XATTR_BYTES = 1 << 20,
	DEEPEST_MOVE = 512,
};

struct visit {
	struct layer_node *anchor;
	size_t path_length;
	bool is_in_project;
};

struct survey {
	struct layer *layer;
	struct id_map tops;    /* the anchors at which the project starts, by id */
	struct id_map hidden;  /* those at which it ends */
	struct id_map project; /* all that are a part of it */
};

static bool includes(const struct id_map *set, const struct layer_node *node)
{
	return id_map_get(set, (struct file_id){.inode = node->id});
}

static void add(struct id_map *set, struct layer_node *node)
{
	if (node && id_map_put(set, (struct file_id){.inode = node->id}, node) < 0)
		must_have(NULL);
}

static char *find_project(struct survey *survey)
{
	scoped_vector VECTOR(struct visit) visits = {0};

	vector_push(&visits, (struct visit){survey->layer->root, 0, false});
	for (size_t i = 0; i < visits.count; i++) {
		const struct visit visit = visits.items[i];
		const bool is_in_project =
			includes(&survey->tops, visit.anchor) ||
			(visit.is_in_project && !includes(&survey->hidden, visit.anchor));

		/* Review walks the host's directories by recursion. */
		if (visit.path_length >= PATH_MAX)
			return text_copy(
				"has changes in a directory of the host's whose path is too long");
		if (is_in_project)
			add(&survey->project, visit.anchor);
		if (is_in_project || visit.is_in_project)
			visit.anchor->shows_host = is_in_project;
		for_each_layer_entry(entry, visit.anchor) {
			if (entry->anchor)
				vector_push(&visits, (struct visit){entry->anchor,
								    visit.path_length + 1 +
									    strlen(entry->name),
								    is_in_project});
		}
	}
	if (visits.failed)
		must_have(NULL);
	return NULL;
}

static char *blame(const char *deed, const struct layer_entry *entry)
{
	scoped_free char *path = layer_host_path(entry);

	return text_format("%s '%.1000s'", deed, path ?: entry->name);
}

static bool has_valid_xattrs(const struct layer_node *node)
{
	struct wire_reader in = {node->xattrs, node->xattrs_size, false};

	while (in.left > 0 && !in.failed) {
		const size_t length = strlen(wire_get_string(&in));
		size_t size = 0;

		wire_get_bytes(&in, &size);
		in.failed |= length == 0 || length > XATTR_NAME_MAX || size > XATTR_SIZE_MAX;
	}
	return !in.failed && node->xattrs_size <= MOST_XATTR_BYTES;
}

static char *settle_anchor(const struct survey *survey, struct layer_node *anchor)
{
	const bool is_in_project = includes(&survey->project, anchor);

	anchor->state.has_git_snapshot &= is_in_project;
	anchor->state.removed &= anchor->home && layer_shown(anchor->home) != anchor;
	if (anchor->names > 0 &&
	    !(is_in_project && includes(&survey->project, anchor->origin->parent)))
		return blame("has moved a directory that is no part of the project,",
			     anchor->origin);
	return NULL;
}

/* An inode number or a time of change would be that of another disk's file. */
static char *settle_own_node(const struct survey *survey, struct layer_node *node)
{
	struct node_state *state = &node->state;
	const bool has_origin = node->origin && includes(&survey->project, node->origin->parent);

	if (node->names > 0 && (S_ISCHR(node->type) || S_ISBLK(node->type)))
		return blame("has a device,", node->home);
	if (node->names > 0 && node->origin && node->type == S_IFREG && !state->backing &&
	    (state->is_metacopy || !has_origin))
		return blame("takes a file's content from the host's", node->origin);
	if (!has_origin)
		node->origin = NULL;
	if (node->link)
		state->attr.size = strlen(node->link);
	node->inode = FIRST_SCRATCH_INODE;
	node->unseen_names = 0;
	node->has_only_unseen = false;
	state->withheld = node->type == S_IFREG && !state->backing;
	state->is_metacopy = state->removed = state->has_git_snapshot = false;
	state->link_delta = 0;
	state->filled = (struct timespec){0};
	state->expected = (struct expectation){0};
	return NULL;
}

static bool was_moved_within_project(const struct survey *survey, const struct layer_node *anchor)
{
	const struct layer_node *above = anchor;

	if (!anchor || !layer_is_moved(anchor))
		return false;
	for (int depth = 0; depth < DEEPEST_MOVE && above->home; depth++) {
		above = above->home->parent;
		if (above->state.source != SOURCE_SCRATCH)
			return includes(&survey->project, above);
	}
	return false;
}

/*
 * With no identity, a base is compared by its content alone. A directory that has only been renamed
 * takes along what the project has in it now.
 */
static void settle_baselines(const struct survey *survey, const struct layer_node *directory)
{
	const bool is_in_project = includes(&survey->project, directory);

	for_each_layer_entry(entry, directory) {
		struct baseline *baseline = entry->baseline;

		if (!baseline || !is_in_project) {
			layer_set_baseline(entry, NULL);
			continue;
		}
		baseline->inode = 0;
		baseline->ctime = baseline->taken = (struct timespec){0};
		if (was_moved_within_project(survey, entry->anchor))
			clock_gettime(CLOCK_REALTIME, &baseline->taken);
	}
}

static char *settle_nodes(const struct survey *survey)
{
	for_each_layer_node(node, survey->layer) {
		char *fault = !has_valid_xattrs(node)
				      ? text_copy("has malformed extended attributes")
			      : node->state.source == SOURCE_SCRATCH ? settle_own_node(survey, node)
								     : settle_anchor(survey, node);

		if (fault)
			return fault;
		settle_baselines(survey, node);
	}
	return NULL;
}

char *portable_make(struct layer *layer, const struct pack_places *places)
{
	struct survey survey = {
		layer, {.seed = layer->seed}, {.seed = layer->seed}, {.seed = layer->seed}};

	for (size_t kind = 0; kind < PLACE_KINDS; kind++) {
		if (kind != PLACE_HOME && places->paths[kind])
			add(&survey.tops, layer_directory(layer, places->paths[kind]));
	}
	for (size_t i = 0; i < places->hidden.count; i++)
		add(&survey.hidden, layer_directory(layer, places->hidden.items[i]));

	char *fault = find_project(&survey) ?: settle_nodes(&survey);

	id_map_free(&survey.tops);
	id_map_free(&survey.hidden);
	id_map_free(&survey.project);
	return fault;
}

static uint32_t translate(uint32_t id, uint32_t former, uint32_t present)
{
	const uint32_t inside = id == NAMESAKE ? former : id;

	if (id == former)
		return present;
	return inside == present ? NAMESAKE : inside;
}

void portable_change_owner(struct layer *layer, uid_t uid, gid_t gid)
{
	const uid_t own_uid = geteuid();
	const gid_t own_gid = getegid();

	for_each_layer_node(node, layer) {
		node->state.attr.uid = translate(node->state.attr.uid, uid, own_uid);
		node->state.attr.gid = translate(node->state.attr.gid, gid, own_gid);
	}
}
