/* Follows a name through the tags and commits that are new to the host. */
#include <string.h>

#include "review/git_scan.h"

enum {
	/* Beyond this many of the host's commits, one that has not been met counts as new. */
	MOST_FOLLOWED = 500000,
};

static void reach(struct git_scan *scan, const git_oid *id)
{
	if (id_set_add(&scan->reached, id))
		wire_put_raw(&scan->frontier, id, sizeof(*id));
	if (scan->frontier.failed)
		must_have(NULL);
}

static void reach_value(struct git_scan *scan, const char *value)
{
	git_oid id;

	if (value && objects_parse_id(scan->objects, value, &id))
		reach(scan, &id);
}

/* A stash is private, so it is of note when a branch comes to hold it. */
static void reach_ref(struct git_scan *scan, const char *name)
{
	scoped_free char *value = text_equal(name, STASH_REF) ? NULL : refs_value(scan->host, name);

	reach_value(scan, value);
}

static void reach_all_tips(struct git_scan *scan)
{
	scoped_list names = {0};

	scan->has_all_tips = true;
	refs_list(scan->host, &names);
	for (size_t i = 0; i < names.count; i++)
		reach_ref(scan, names.items[i]);
}

/* libgit2's own walk fails in a shallow clone. */
static void reach_further(struct git_scan *scan)
{
	git_object *object = NULL;
	git_oid id;

	memcpy(&id, scan->frontier.data + scan->followed++ * sizeof(id), sizeof(id));
	if (git_object_lookup(&object, scan->objects->graph, &id, GIT_OBJECT_ANY) < 0)
		return;
	if (git_object_type(object) == GIT_OBJECT_TAG) {
		reach(scan, git_tag_target_id((git_tag *)object));
	} else if (git_object_type(object) == GIT_OBJECT_COMMIT) {
		for (unsigned i = 0; i < git_commit_parentcount((git_commit *)object); i++)
			reach(scan, git_commit_parent_id((git_commit *)object, i));
	}
	git_object_free(object);
}

/* Having the object is not enough: an earlier apply may have brought it with no name. */
static bool host_leads_to(struct git_scan *scan, const git_oid *id)
{
	if (!scan->host || !objects_on_host(scan->objects, id))
		return false;
	reach_value(scan, scan->worktree->host_id);
	if (!scan->has_all_tips && !id_set_has(&scan->reached, id))
		reach_all_tips(scan);
	while (!id_set_has(&scan->reached, id) && scan->followed < MOST_FOLLOWED &&
	       scan->followed * sizeof(*id) < scan->frontier.size)
		reach_further(scan);
	return id_set_has(&scan->reached, id);
}

static void describe(struct git_scan *scan, enum source_kind kind, const char *name,
		     const git_oid *id, const git_signature *author, const char *message)
{
	struct git_source *source = scan_add_source(scan, kind, name);

	source->value = text_copy(objects_id_text(scan->objects, id).text);
	if (scan->store_is_withheld && objects_on_host(scan->objects, id))
		return;
	if (author && scan_spend(scan, 0, strlen(author->name) + strlen(author->email)))
		source->author = text_format("%s <%s>", author->name, author->email);
	if (message && scan_spend(scan, 0, strlen(message)))
		source->message = text_copy(message);
}

/* Returns false, after noting a gap, if the commit cannot be read. */
static bool find_tree(struct git_scan *scan, const git_oid *commit_id, git_oid *out)
{
	git_object *commit = scan_read(scan, scan->objects->graph, commit_id, GIT_OBJECT_COMMIT);

	if (commit)
		*out = *git_commit_tree_id((git_commit *)commit);
	git_object_free(commit);
	return commit != NULL;
}

static bool has_parent(struct git_scan *scan, const git_commit *commit, unsigned index)
{
	return index < git_commit_parentcount(commit) &&
	       (!scan->objects->may_lack_parents ||
		git_odb_exists(scan->objects->all, git_commit_parent_id(commit, index)));
}

/* NOLINTBEGIN(misc-no-recursion): SCAN_MOST_COMMITS bounds it. */

/* A merge shows all that it adds to its first parent, but for what other commits have shown. */
static void add_commit(struct git_scan *scan, const char *name, const git_commit *commit)
{
	const struct comparison comparison = {scan->objects->graph,
					      .only_unseen = git_commit_parentcount(commit) > 1};
	git_oid before;

	for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
		if (has_parent(scan, commit, i))
			scan_follow(scan, name, git_commit_parent_id(commit, i));
	}

	bool has_base = has_parent(scan, commit, 0) &&
			find_tree(scan, git_commit_parent_id(commit, 0), &before);

	describe(scan, SOURCE_COMMIT, name, git_commit_id(commit), git_commit_author(commit),
		 git_commit_message(commit));
	scan_trees(scan, &comparison, has_base ? &before : NULL, git_commit_tree_id(commit));
}

static void add_tag(struct git_scan *scan, const char *name, const git_tag *tag)
{
	scan_follow(scan, name, git_tag_target_id(tag));
	describe(scan, SOURCE_TAG, name, git_tag_id(tag), git_tag_tagger(tag),
		 git_tag_message(tag));
}

/* A ref may also lead straight to a tree, or to a blob, which then has its id for a path. */
static void add_content(struct git_scan *scan, const char *name, const git_oid *id, bool is_tree)
{
	const struct comparison comparison = {scan->objects->graph, .only_unseen = is_tree};
	const git_tree *base = scan->worktree->host_tree;

	describe(scan, SOURCE_OBJECT, name, id, NULL, NULL);
	if (is_tree)
		scan_trees(scan, &comparison, base ? git_tree_id(base) : NULL, id);
	else
		scan_change(scan, &comparison, objects_id_text(scan->objects, id).text,
			    (struct git_change){.after = {*id, GIT_FILEMODE_BLOB}});
}

void scan_follow(struct git_scan *scan, const char *name, const git_oid *id)
{
	git_object_t type = GIT_OBJECT_ANY;
	size_t size;

	if (id_set_has(&scan->visited, id) || host_leads_to(scan, id))
		return;
	if (scan->incoming->commits >= SCAN_MOST_COMMITS) {
		scan_gap(scan, "objects", gap_too_much);
		return;
	}
	scan->incoming->commits++;
	id_set_add(&scan->visited, id);
	git_odb_read_header(&size, &type, scan->objects->all, id);
	if (type == GIT_OBJECT_TREE || type == GIT_OBJECT_BLOB) {
		add_content(scan, name, id, type == GIT_OBJECT_TREE);
		return;
	}

	git_object *object = scan_read(scan, scan->objects->graph, id, type);

	if (object && type == GIT_OBJECT_COMMIT)
		add_commit(scan, name, (git_commit *)object);
	else if (object && type == GIT_OBJECT_TAG)
		add_tag(scan, name, (git_tag *)object);
	git_object_free(object);
}
/* NOLINTEND(misc-no-recursion) */

/* A branch can move to commits that the host has on another, and then no new one shows that. */
void scan_ref(struct git_scan *scan, const char *name, const char *before, const char *after)
{
	const struct comparison comparison = {scan->objects->graph, .only_unseen = true};
	struct git_source *source = scan_add_source(scan, SOURCE_REF, name);
	git_oid ids[2];
	git_oid trees[2];

	source->old_value = text_copy_optional(before);
	source->value = text_copy_optional(after);
	/* A stash is no change to the one below it. */
	if (before && after && !text_equal(name, STASH_REF) &&
	    objects_parse_id(scan->objects, before, &ids[0]) &&
	    objects_parse_id(scan->objects, after, &ids[1]) &&
	    find_tree(scan, &ids[0], &trees[0]) && find_tree(scan, &ids[1], &trees[1]))
		scan_trees(scan, &comparison, &trees[0], &trees[1]);
}
