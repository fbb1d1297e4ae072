/* Follows a name through the tags and commits that are new to the host. */
#include <string.h>

#include "base/path.h"
#include "review/git_scan.h"

enum {
	/* Beyond this many of the host's commits, one that has not been met counts as new. */
	MOST_FOLLOWED = 500000,
	DEEPEST_REF = 64,
};

static void reach(struct survey *survey, const git_oid *id)
{
	if (id_set_add(&survey->reached, id))
		wire_put_raw(&survey->frontier, id, sizeof(*id));
	if (survey->frontier.failed)
		must_have(NULL);
}

static void reach_value(struct survey *survey, const char *value)
{
	git_oid id;

	if (value && objects_parse_id(value, &id))
		reach(survey, &id);
}

/* A stash is private, so it is of note when a branch comes to hold it. */
static void reach_ref(struct survey *survey, const char *name)
{
	scoped_free char *value =
		text_equal(name, "refs/stash") ? NULL : refs_value(survey->host, name);

	reach_value(survey, value);
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_REF bounds it. */
static void reach_loose(struct survey *survey, const char *name, unsigned depth)
{
	scoped_free char *path = path_join(survey->repository->path, name);
	scoped_list names = {0};

	if (cursor_list(&survey->review->scene.cursor, path, &names) < 0)
		reach_ref(survey, name);
	for (size_t i = 0; i < names.count && depth < DEEPEST_REF; i++) {
		scoped_free char *below = path_join(name, names.items[i]);

		reach_loose(survey, below, depth + 1);
	}
}

static void reach_all_tips(struct survey *survey)
{
	survey->has_all_tips = true;
	reach_loose(survey, "refs", 0);
	for (size_t i = 0; i < survey->host->count; i++)
		reach_ref(survey, survey->host->packed[i].name);
}

/* libgit2's own walk fails in a shallow clone. */
static void reach_further(struct survey *survey)
{
	git_object *object = NULL;
	git_oid id;

	memcpy(&id, survey->frontier.data + survey->followed++ * sizeof(id), sizeof(id));
	if (git_object_lookup(&object, survey->objects->graph, &id, GIT_OBJECT_ANY) < 0)
		return;
	if (git_object_type(object) == GIT_OBJECT_TAG) {
		reach(survey, git_tag_target_id((git_tag *)object));
	} else if (git_object_type(object) == GIT_OBJECT_COMMIT) {
		for (unsigned i = 0; i < git_commit_parentcount((git_commit *)object); i++)
			reach(survey, git_commit_parent_id((git_commit *)object, i));
	}
	git_object_free(object);
}

/* Having the object is not enough: an earlier apply may have brought it with no name. */
static bool host_leads_to(struct survey *survey, const git_oid *id)
{
	if (!survey->host || !objects_on_host(survey->objects, id))
		return false;
	reach_value(survey, survey->worktree->host_id);
	if (!survey->has_all_tips && !id_set_has(&survey->reached, id))
		reach_all_tips(survey);
	while (!id_set_has(&survey->reached, id) && survey->followed < MOST_FOLLOWED &&
	       survey->followed * sizeof(*id) < survey->frontier.size)
		reach_further(survey);
	return id_set_has(&survey->reached, id);
}

static void describe(struct survey *survey, enum source_kind kind, const char *name,
		     const git_oid *id, const git_signature *author, const char *message)
{
	struct git_source *source = survey_add_source(survey, kind, name);

	source->value = text_copy(git_oid_tostr_s(id));
	if (survey->store_is_withheld && objects_on_host(survey->objects, id))
		return;
	if (author && survey_spend(survey, 0, strlen(author->name) + strlen(author->email)))
		source->author = text_format("%s <%s>", author->name, author->email);
	if (message && survey_spend(survey, 0, strlen(message)))
		source->message = text_copy(message);
}

/* Returns false, after noting a gap, if the commit cannot be read. */
static bool find_tree(struct survey *survey, const git_oid *commit_id, git_oid *out)
{
	git_object *commit =
		survey_read(survey, survey->objects->graph, commit_id, GIT_OBJECT_COMMIT);

	if (commit)
		*out = *git_commit_tree_id((git_commit *)commit);
	git_object_free(commit);
	return commit != NULL;
}

static bool has_parent(struct survey *survey, const git_commit *commit, unsigned index)
{
	return index < git_commit_parentcount(commit) &&
	       (!survey->objects->may_lack_parents ||
		git_odb_exists(survey->objects->all, git_commit_parent_id(commit, index)));
}

/* NOLINTBEGIN(misc-no-recursion): SURVEY_MOST_COMMITS bounds it. */

/* A merge shows all that it adds to its first parent, but for what other commits have shown. */
static void add_commit(struct survey *survey, const char *name, const git_commit *commit)
{
	const struct comparison comparison = {survey->objects->graph,
					      .only_unseen = git_commit_parentcount(commit) > 1};
	git_oid before;

	for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
		if (has_parent(survey, commit, i))
			survey_follow(survey, name, git_commit_parent_id(commit, i));
	}

	bool has_base = has_parent(survey, commit, 0) &&
			find_tree(survey, git_commit_parent_id(commit, 0), &before);

	describe(survey, SOURCE_COMMIT, name, git_commit_id(commit), git_commit_author(commit),
		 git_commit_message(commit));
	survey_trees(survey, &comparison, has_base ? &before : NULL, git_commit_tree_id(commit));
}

static void add_tag(struct survey *survey, const char *name, const git_tag *tag)
{
	survey_follow(survey, name, git_tag_target_id(tag));
	describe(survey, SOURCE_TAG, name, git_tag_id(tag), git_tag_tagger(tag),
		 git_tag_message(tag));
}

/* A ref may also lead straight to a tree, or to a blob, which then has its id for a path. */
static void add_content(struct survey *survey, const char *name, const git_oid *id, bool is_tree)
{
	const struct comparison comparison = {survey->objects->graph, .only_unseen = is_tree};
	const git_tree *base = survey->worktree->host_tree;

	describe(survey, SOURCE_OBJECT, name, id, NULL, NULL);
	if (is_tree)
		survey_trees(survey, &comparison, base ? git_tree_id(base) : NULL, id);
	else
		survey_change(survey, &comparison, git_oid_tostr_s(id),
			      (struct git_change){.after = {*id, GIT_FILEMODE_BLOB}});
}

void survey_follow(struct survey *survey, const char *name, const git_oid *id)
{
	git_object_t type = GIT_OBJECT_ANY;
	size_t size;

	if (id_set_has(&survey->visited, id) || host_leads_to(survey, id))
		return;
	if (survey->arrivals->commits >= SURVEY_MOST_COMMITS) {
		survey_gap(survey, "objects", gap_too_much);
		return;
	}
	survey->arrivals->commits++;
	id_set_add(&survey->visited, id);
	git_odb_read_header(&size, &type, survey->objects->all, id);
	if (type == GIT_OBJECT_TREE || type == GIT_OBJECT_BLOB) {
		add_content(survey, name, id, type == GIT_OBJECT_TREE);
		return;
	}

	git_object *object = survey_read(survey, survey->objects->graph, id, type);

	if (object && type == GIT_OBJECT_COMMIT)
		add_commit(survey, name, (git_commit *)object);
	else if (object && type == GIT_OBJECT_TAG)
		add_tag(survey, name, (git_tag *)object);
	git_object_free(object);
}
/* NOLINTEND(misc-no-recursion) */

/* A branch can move to commits that the host has on another, and then no new one shows that. */
void survey_ref(struct survey *survey, const char *name, const char *before, const char *after)
{
	const struct comparison comparison = {survey->objects->graph, .only_unseen = true};
	struct git_source *source = survey_add_source(survey, SOURCE_REF, name);
	git_oid ids[2];
	git_oid trees[2];

	source->old_value = text_copy_optional(before);
	source->value = text_copy_optional(after);
	if (before && after && objects_parse_id(before, &ids[0]) &&
	    objects_parse_id(after, &ids[1]) && find_tree(survey, &ids[0], &trees[0]) &&
	    find_tree(survey, &ids[1], &trees[1]))
		survey_trees(survey, &comparison, &trees[0], &trees[1]);
}
