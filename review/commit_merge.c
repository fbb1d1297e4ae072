#include "review/commit_merge.h"

#include <time.h>

#include "base/scoped.h"
#include "review/index_merge.h"

enum {
	MOST_REBASED = 1000
};

#define MERGE_MESSAGE "Merge the sandbox's commits with the host's\n"

static void commit_release(git_commit **commit)
{
	git_commit_free(*commit);
}

static void tree_release(git_tree **tree)
{
	git_tree_free(*tree);
}

#define scoped_commit __attribute__((cleanup(commit_release))) git_commit *
#define scoped_tree __attribute__((cleanup(tree_release))) git_tree *

static git_commit *find_commit(struct objects *objects, const char *id)
{
	git_commit *commit = NULL;
	git_oid oid;

	if (id && objects_parse_id(objects, id, &oid))
		git_commit_lookup(&commit, objects->graph, &oid);
	return commit;
}

static git_tree *tree_of(const git_commit *commit)
{
	git_tree *tree = NULL;

	if (commit)
		git_commit_tree(&tree, commit);
	return tree;
}

/* `ancestor` may be NULL. Returns NULL after a failure. */
static git_index *merge_trees(struct objects *objects, const git_commit *ancestor,
			      const git_commit *ours, const git_commit *theirs)
{
	scoped_tree base = tree_of(ancestor);
	scoped_tree left = tree_of(ours);
	scoped_tree right = tree_of(theirs);
	git_merge_options options;
	git_index *index = NULL;

	git_merge_options_init(&options, GIT_MERGE_OPTIONS_VERSION);
	options.flags |= GIT_MERGE_SKIP_REUC;
	if (!objects_can_expand(objects, left) || !objects_can_expand(objects, right) ||
	    (ancestor && !objects_can_expand(objects, base)) ||
	    git_merge_trees(&index, objects->graph, base, left, right, &options) < 0)
		return NULL;
	return index;
}

/* Its committer is that of `model`, at the present time. Returns NULL after a failure. */
static git_commit *write_commit(struct objects *objects, git_index *index, const git_commit *model,
				const git_commit *first, const git_commit *second)
{
	const git_commit *parents[] = {first, second};
	git_signature now = *git_commit_committer(model);
	scoped_tree tree = NULL;
	git_commit *made = NULL;
	git_oid id;

	now.when.time = time(NULL);
	if (git_index_write_tree_to(&id, index, objects->graph) == 0 &&
	    git_tree_lookup(&tree, objects->graph, &id) == 0 &&
	    git_commit_create(&id, objects->graph, NULL, second ? &now : git_commit_author(model),
			      &now, second ? NULL : git_commit_message_encoding(model),
			      second ? MERGE_MESSAGE : git_commit_message_raw(model), tree,
			      second ? 2 : 1, parents) == 0)
		git_commit_lookup(&made, objects->graph, &id);
	return made;
}

static enum join_outcome take(struct objects *objects, const char *id, struct join *out)
{
	out->id = text_copy_optional(id);
	return index_of_commit(objects, id, &out->index) < 0 ? JOIN_FAILED : JOIN_DONE;
}

static enum join_outcome take_made(struct objects *objects, const git_commit *made, const char *how,
				   struct join *out)
{
	if (!made)
		return JOIN_FAILED;
	out->how = how;
	return take(objects, objects_id_text(objects, git_commit_id(made)).text, out);
}

/* The base counts where the guest has rewritten it, and where history is too shallow to tell. */
static git_commit *find_ancestor(struct objects *objects, const struct heads *heads,
				 const git_commit *guest, const git_commit *host)
{
	const char *base = heads->id[SIDE_BASE];
	git_commit *ancestor = NULL;
	git_oid id;

	if ((!base || objects_contains(objects, heads->id[SIDE_GUEST], base)) &&
	    git_merge_base(&id, objects->graph, git_commit_id(guest), git_commit_id(host)) == 0 &&
	    git_commit_lookup(&ancestor, objects->graph, &id) == 0)
		return ancestor;
	return find_commit(objects, base);
}

/* The host's commit is the first parent, so that its own line of history stays the main one. */
static enum join_outcome merge(struct objects *objects, const struct heads *heads, struct join *out)
{
	scoped_commit guest = find_commit(objects, heads->id[SIDE_GUEST]);
	scoped_commit host = find_commit(objects, heads->id[SIDE_HOST]);
	scoped_commit ancestor = guest && host ? find_ancestor(objects, heads, guest, host) : NULL;
	scoped_index index = merge_trees(objects, ancestor, guest, host);

	if (!index)
		return JOIN_FAILED;
	if (git_index_has_conflicts(index)) {
		out->id = text_copy(heads->id[SIDE_GUEST]);
		out->index = move_pointer(&index);
		return JOIN_OVERLAPS;
	}

	scoped_commit made = write_commit(objects, index, guest, host, guest);

	out->is_merge = true;
	return take_made(objects, made, "merged with the host's", out);
}

struct rebase {
	struct objects *objects;
	const char *base;
	git_commit *onto;
};

static bool is_hosts(const struct rebase *rebase, const git_commit *commit)
{
	return objects_contains(rebase->objects, rebase->base,
				objects_id_text(rebase->objects, git_commit_id(commit)).text);
}

static git_commit *copy_of(git_commit *commit)
{
	git_commit *copy = NULL;

	git_commit_dup(&copy, commit);
	return copy;
}

static git_commit *parent_of(const git_commit *commit, unsigned index)
{
	git_commit *parent = NULL;

	git_commit_parent(&parent, commit, index);
	return parent;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_REBASED bounds it. */
static git_commit *replay(const struct rebase *rebase, git_commit *commit, unsigned depth);

/* A merge with the host's old commits is dropped, but for any edit that was made in it. */
static git_commit *replay_merge(const struct rebase *rebase, git_commit *commit, unsigned depth)
{
	scoped_commit first = parent_of(commit, 0);
	scoped_commit second = parent_of(commit, 1);

	if (!first || !second)
		return NULL;

	git_commit *hosts = is_hosts(rebase, first) ? first : second;
	scoped_commit tip = is_hosts(rebase, hosts)
				    ? replay(rebase, hosts == first ? second : first, depth + 1)
				    : NULL;
	scoped_index index = tip ? merge_trees(rebase->objects, hosts, rebase->onto, commit) : NULL;
	git_oid tree;

	if (!index || git_index_write_tree_to(&tree, index, rebase->objects->graph) < 0)
		return NULL;
	return git_oid_equal(&tree, git_commit_tree_id(tip))
		       ? move_pointer(&tip)
		       : write_commit(rebase->objects, index, commit, tip, NULL);
}

/* Returns `commit` on top of `onto`, with all before it that are the guest's; or NULL. */
static git_commit *replay(const struct rebase *rebase, git_commit *commit, unsigned depth)
{
	if (is_hosts(rebase, commit))
		return copy_of(rebase->onto);
	if (depth == MOST_REBASED || git_commit_parentcount(commit) > 2)
		return NULL;
	if (git_commit_parentcount(commit) == 2)
		return replay_merge(rebase, commit, depth);

	scoped_commit parent = parent_of(commit, 0);
	scoped_commit tip = parent ? replay(rebase, parent, depth + 1) : NULL;

	if (tip && git_oid_equal(git_commit_id(tip), git_commit_id(parent)))
		return copy_of(commit);

	scoped_index index = tip ? merge_trees(rebase->objects, parent, tip, commit) : NULL;

	return index && !git_index_has_conflicts(index)
		       ? write_commit(rebase->objects, index, commit, tip, NULL)
		       : NULL;
}
/* NOLINTEND(misc-no-recursion) */

/* The host has dropped commits that the guest's build on. A merge would bring them back. */
static enum join_outcome rebase(struct objects *objects, const struct heads *heads,
				struct join *out)
{
	scoped_commit guest = find_commit(objects, heads->id[SIDE_GUEST]);
	scoped_commit host = find_commit(objects, heads->id[SIDE_HOST]);
	const struct rebase rebase = {objects, heads->id[SIDE_BASE], host};
	scoped_commit made = guest && host ? replay(&rebase, guest, 0) : NULL;

	out->how =
		"the host has rewritten the history below the sandbox's commits, and they do not "
		"fit on the new one";
	return take_made(objects, made, "rebased on the host's rewritten history", out);
}

static bool contains(struct objects *objects, const char *id, const char *ancestor)
{
	return !ancestor || (id && objects_contains(objects, id, ancestor));
}

enum join_outcome commits_join(struct objects *objects, const struct heads *heads, struct join *out)
{
	const char *base = heads->id[SIDE_BASE];
	const char *guest = heads->id[SIDE_GUEST];
	const char *host = heads->id[SIDE_HOST];
	const bool builds_on_base = contains(objects, guest, base);

	if (same_or_none(guest, base) || (builds_on_base && contains(objects, host, guest)))
		return take(objects, host, out);
	/* A guest that has gone to some other line of history has no use for the host's commits. */
	if (!host || !guest || same_or_none(host, base) ||
	    (!builds_on_base && !same_or_none(heads->value[SIDE_GUEST], heads->value[SIDE_HOST])))
		return take(objects, guest, out);
	if (builds_on_base && !contains(objects, host, base))
		return rebase(objects, heads, out);
	return contains(objects, guest, host) ? take(objects, guest, out)
					      : merge(objects, heads, out);
}

void join_free(struct join *join)
{
	free(join->id);
	git_index_free(join->index);
}
