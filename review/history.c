/* Questions about commits and trees. */
#include <string.h>

#include "review/incoming.h"
#include "review/objects.h"

/* A few small trees that name each other again and again can stand for any number of files. */
enum {
	MOST_TREE_ENTRIES = 1 << 22,
	DEEPEST_TREE = 512,
};

struct wanted {
	git_oid id;
	git_object_t type;
};

/* What the host has, it has with all that it leads to. */
static void want(struct objects *objects, struct wire_writer *stack, const git_oid *id,
		 git_object_t type)
{
	struct file_id key;

	memcpy(&key, id->id, sizeof(key));
	if (id_map_get(&objects->complete, key))
		return;
	stack->failed |= id_map_put(&objects->complete, key, objects) < 0;
	if (!objects_on_host(objects, id))
		wire_put_raw(stack, &(struct wanted){*id, type}, sizeof(struct wanted));
}

static void want_of_commit(struct objects *objects, struct wire_writer *stack, git_commit *commit)
{
	want(objects, stack, git_commit_tree_id(commit), GIT_OBJECT_TREE);
	for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
		const git_oid *parent = git_commit_parent_id(commit, i);

		if (!objects->may_lack_parents || git_odb_exists(objects->all, parent))
			want(objects, stack, parent, GIT_OBJECT_COMMIT);
	}
}

static void want_of_tree(struct objects *objects, struct wire_writer *stack, git_tree *tree)
{
	for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);

		if (git_tree_entry_type(entry) != GIT_OBJECT_COMMIT) /* a submodule's */
			want(objects, stack, git_tree_entry_id(entry), git_tree_entry_type(entry));
	}
}

static bool visit(struct objects *objects, struct wire_writer *stack, const struct wanted *wanted)
{
	git_object *object = NULL;
	git_object_t type;
	size_t size;

	if (git_odb_read_header(&size, &type, objects->all, &wanted->id) < 0)
		return objects->may_lack_any && wanted->type != GIT_OBJECT_ANY;
	if (wanted->type != GIT_OBJECT_ANY && type != wanted->type)
		return false;
	if (type == GIT_OBJECT_BLOB)
		return true;
	if (git_object_lookup(&object, objects->graph, &wanted->id, type) < 0)
		return false;
	if (type == GIT_OBJECT_COMMIT)
		want_of_commit(objects, stack, (git_commit *)object);
	else if (type == GIT_OBJECT_TREE)
		want_of_tree(objects, stack, (git_tree *)object);
	else
		want(objects, stack, git_tag_target_id((git_tag *)object),
		     git_tag_target_type((git_tag *)object));
	git_object_free(object);
	return true;
}

bool objects_complete(struct objects *objects, const char *id)
{
	scoped_writer stack = {0};
	struct wanted next;

	if (!objects_parse_id(objects, id, &next.id))
		return false;
	want(objects, &stack, &next.id, GIT_OBJECT_ANY);
	while (stack.size > 0 && !stack.failed) {
		stack.size -= sizeof(next);
		memcpy(&next, stack.data + stack.size, sizeof(next));
		if (!visit(objects, &stack, &next))
			return false;
	}
	return !stack.failed;
}

/* libgit2's walk fails where a shallow clone's history is cut off. */
static bool descends_in_shallow(struct objects *objects, const git_oid *id, const git_oid *ancestor)
{
	__attribute__((cleanup(id_map_free))) struct id_map met = {.seed = objects->complete.seed};
	scoped_writer queue = {0};

	wire_put_raw(&queue, id, sizeof(*id));
	for (size_t at = 0; at < queue.size && !id_set_has(&met, ancestor); at += sizeof(*id)) {
		git_commit *commit = NULL;
		git_oid next;

		memcpy(&next, queue.data + at, sizeof(next));
		git_commit_lookup(&commit, objects->graph, &next);
		for (unsigned i = 0; commit && i < git_commit_parentcount(commit); i++) {
			if (id_set_add(&met, git_commit_parent_id(commit, i)))
				wire_put_raw(&queue, git_commit_parent_id(commit, i), sizeof(*id));
		}
		git_commit_free(commit);
	}
	return id_set_has(&met, ancestor);
}

bool objects_contains(struct objects *objects, const char *id, const char *ancestor)
{
	git_oid later;
	git_oid earlier;

	if (text_equal(id, ancestor))
		return true;
	if (!objects_parse_id(objects, id, &later) ||
	    !objects_parse_id(objects, ancestor, &earlier))
		return false;
	return objects->may_lack_parents
		       ? descends_in_shallow(objects, &later, &earlier)
		       : git_graph_descendant_of(objects->graph, &later, &earlier) == 1;
}

git_tree *objects_tree_of(struct objects *objects, const char *id)
{
	git_commit *commit = NULL;
	git_tree *tree = NULL;
	git_oid oid;

	if (id && objects_parse_id(objects, id, &oid) &&
	    git_commit_lookup(&commit, objects->graph, &oid) == 0)
		git_commit_tree(&tree, commit);
	git_commit_free(commit);
	return tree;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_TREE bounds it. */
static bool count_entries(struct objects *objects, const git_tree *tree, unsigned depth,
			  size_t *count)
{
	*count += git_tree_entrycount(tree);

	bool fits = *count <= MOST_TREE_ENTRIES && depth <= DEEPEST_TREE;

	for (size_t i = 0; i < git_tree_entrycount(tree) && fits; i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
		git_tree *below = NULL;

		if (git_tree_entry_type(entry) == GIT_OBJECT_TREE)
			fits = git_tree_lookup(&below, objects->graph, git_tree_entry_id(entry)) ==
				       0 &&
			       count_entries(objects, below, depth + 1, count);
		git_tree_free(below);
	}
	return fits;
}

bool objects_can_expand(struct objects *objects, const git_tree *tree)
{
	size_t count = 0;

	return tree && count_entries(objects, tree, 0, &count);
}
