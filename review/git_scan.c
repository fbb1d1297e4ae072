#include "review/git_scan.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "review/hooks.h"
#include "review/risk.h"

enum {
	LIST_BYTES = 64 << 20,
	/* What each costs at least, so that many small ones reach a limit too. */
	OBJECT_OVERHEAD = 256,
	WORKTREE_OVERHEAD = 512 << 10,
};

const char gap_too_much[] = "the sandbox's commits hold more than diff can show";
static const char gap_damaged[] = "some of the sandbox's commits cannot be read, and are not shown";
static const char gap_sha256[] =
	"commits in a SHA-256 repository cannot be read, and are not shown";
static const char gap_reftable[] =
	"refs in a reftable cannot be read, and the commits on them are not shown";
static const char gap_unplain[] = "what it names cannot be read, and is not shown";

void survey_gap(struct survey *survey, const char *name, const char *reason)
{
	scoped_free char *label = path_join(survey->repository->label, name);

	arrivals_add_risk(survey->arrivals, label, reason, true);
}

bool survey_spend(struct survey *survey, uint64_t bytes_read, uint64_t bytes_kept)
{
	struct arrivals *arrivals = survey->arrivals;

	arrivals->bytes_read += bytes_read < SURVEY_BYTES_READ ? bytes_read : SURVEY_BYTES_READ;
	arrivals->bytes_kept += bytes_kept;
	if (arrivals->bytes_read < SURVEY_BYTES_READ && arrivals->bytes_kept < SURVEY_BYTES_KEPT &&
	    arrivals->changes < SURVEY_MOST_CHANGES && !arrivals_are_late(arrivals))
		return true;
	survey_gap(survey, "objects", gap_too_much);
	return false;
}

git_object *survey_read(struct survey *survey, git_repository *store, const git_oid *id,
			git_object_t type)
{
	git_object *object = NULL;
	git_odb *odb = NULL;
	git_object_t found;
	size_t size = 0;

	if (git_repository_odb(&odb, store) == 0)
		git_odb_read_header(&size, &found, odb, id);
	git_odb_free(odb);
	if (!survey_spend(survey, size > OBJECT_OVERHEAD ? size : OBJECT_OVERHEAD, 0))
		return NULL;
	if (git_object_lookup(&object, store, id, type) < 0)
		survey_gap(survey, "objects", gap_damaged);
	return object;
}

struct git_source *survey_add_source(struct survey *survey, enum source_kind kind, const char *name)
{
	survey_spend(survey, 0, sizeof(struct git_source) + strlen(name));
	return arrivals_add_source(survey->arrivals, kind, survey->repository, name);
}

static char *linked_worktree_path(struct survey *survey, const struct delta *git_dir)
{
	struct scene *scene = &survey->review->scene;
	scoped_seen file = {0};
	scoped_free char *text = NULL;

	if (seen_child(scene, &git_dir->guest, "gitdir", &file) < 0 || !S_ISREG(file.mode) ||
	    file.withheld || seen_read(scene, &file, PATH_MAX, &text) <= 0)
		return NULL;
	text[strcspn(text, "\n")] = '\0';

	scoped_free char *pointer = resolve_from(git_dir->path, text);

	return path_parent(pointer);
}

/* The guest's configuration is not read, so a new submodule is taken to lie where its name says. */
static char *submodule_path(const struct delta *git_dir)
{
	const struct delta *outer = git_dir->parent->repository;
	scoped_free char *own = checkout_configured_top(git_dir->path);

	if (own || !outer || !outer->parent)
		return move_pointer(&own);
	return path_join(outer->parent->path,
			 path_relative(git_dir->path, outer->path) + strlen("modules/"));
}

static char *worktree_path(struct survey *survey, const struct delta *git_dir)
{
	if (git_dir != survey->repository)
		return linked_worktree_path(survey, git_dir);
	if (!git_dir->parent)
		return NULL;
	return git_dir->parent->repository ? submodule_path(git_dir)
					   : text_copy(git_dir->parent->path);
}

static char *name_in_repository(const struct survey *survey, const char *name)
{
	scoped_free char *path = path_join(survey->worktree->git_dir->path, name);

	return text_copy(path_relative(path, survey->repository->path));
}

/* NULL if there is none, or if it is a file that the guest moved there unread. */
static char *head_value(const struct survey *survey, const struct refs *refs)
{
	scoped_free char *name = name_in_repository(survey, "HEAD");
	scoped_seen file = {0};

	return refs && seen_below(refs->scene, refs->directory, name, &file) == 0 && !file.withheld
		       ? refs_value(refs, name)
		       : NULL;
}

static void worktree_open(struct survey *survey, const struct delta *git_dir, struct worktree *out)
{
	const char *target = survey->review->sandbox->info.target;
	scoped_free char *path = worktree_path(survey, git_dir);

	*out = (struct worktree){git_dir, .is_in_target = path && path_within(path, target)};
	survey->worktree = out;

	scoped_free char *hosts = head_value(survey, survey->host);
	scoped_free char *guests = head_value(survey, survey->guest);

	out->path = text_copy(out->is_in_target ? path : target);
	out->risk_top = risk_find_top(out->path);
	out->host_id = hosts ? refs_resolve(survey->host, hosts) : NULL;
	out->guest_id = refs_resolve(survey->guest, guests);
	out->host_tree = objects_tree_of(survey->objects, out->host_id);

	struct checkout *checkout = checkout_open(out->path);

	if (checkout)
		checkout_list_hooks(checkout, &out->hooks);
	checkout_close(checkout);
	hooks_add_risky_links(out->path, &out->hooks);
}

static void worktree_close(struct worktree *worktree)
{
	git_tree_free(worktree->host_tree);
	text_list_free(&worktree->hooks);
	free(worktree->path);
	free(worktree->risk_top);
	free(worktree->host_id);
	free(worktree->guest_id);
}

/* `value` may be NULL, or symbolic. */
static void follow_value(struct survey *survey, const char *name, const char *value)
{
	git_oid id;

	if (value && objects_parse_id(value, &id))
		survey_follow(survey, name, &id);
	else if (value && objects_is_id(value))
		survey_gap(survey, "objects", gap_sha256);
}

static void follow_head(struct survey *survey)
{
	const struct worktree *worktree = survey->worktree;
	scoped_free char *name = name_in_repository(survey, "HEAD");
	scoped_free char *value = head_value(survey, survey->guest);

	if (worktree->guest_id &&
	    !(worktree->host_id && text_equal(worktree->host_id, worktree->guest_id)))
		follow_value(survey, refs_target(value) ? refs_target(value) : name,
			     worktree->guest_id);
}

static void take_head(struct survey *survey, const char *name)
{
	const struct worktree *worktree = survey->worktree;
	scoped_free char *value = head_value(survey, survey->guest);

	if (!value || !refs_is_value(value)) {
		survey_gap(survey, name, gap_unplain);
		return;
	}
	survey_ref(survey, name, worktree->host_id, worktree->guest_id);

	struct git_source *source = &survey->arrivals->sources[survey->arrivals->count - 1];

	text_replace(&source->value, move_pointer(&value));
	text_replace(&source->old_value, head_value(survey, survey->host));
}

/* A log, and the heads that only remember, are of note for what the host has never had. */
static void follow_remembered(struct survey *survey, const char *name, const char *word)
{
	git_oid id;

	if (word && objects_parse_id(word, &id) && !objects_on_host(survey->objects, &id) &&
	    git_odb_exists(survey->objects->all, &id))
		survey_follow(survey, name, &id);
}

static void take_line(struct survey *survey, const char *name, enum role role, char *line)
{
	const char *file = basename(name);
	const char *first = strsep(&line, " \t");

	if (role == ROLE_LOG) {
		follow_remembered(survey, name, first);
		follow_remembered(survey, name, strsep(&line, " "));
	} else if (text_equal(file, "FETCH_HEAD") || text_equal(file, "ORIG_HEAD")) {
		follow_remembered(survey, name, first);
	} else if (text_equal(file, "packed-refs")) {
		if (line && *first != '#')
			follow_value(survey, line, first);
	} else if (!line && objects_is_id(first)) {
		follow_value(survey, name, first);
		survey_ref(survey, name, NULL, first);
	} else if (*first && !(role == ROLE_REF && text_equal(first, "ref:"))) {
		/* The next commit's parents may be any expressions in MERGE_HEAD. */
		survey_gap(survey, name, gap_unplain);
	}
}

static void take_lines(struct survey *survey, const struct delta *delta, const char *name,
		       enum role role)
{
	scoped_free char *text = NULL;
	ssize_t size = seen_read(&survey->review->scene, &delta->guest, LIST_BYTES, &text);
	char *rest = text;

	if (size < 0 || strlen(text) != (size_t)size) {
		survey_gap(survey, name, gap_unplain);
		return;
	}
	for (char *line; (line = strsep(&rest, "\n")) && survey_spend(survey, OBJECT_OVERHEAD, 0);)
		take_line(survey, name, role, line);
}

static bool names_commits(const char *inside, enum role role)
{
	return role == ROLE_REF || role == ROLE_LOG || text_starts(inside, "refs/replace/") ||
	       (role == ROLE_MESSAGE &&
		(fnmatch("*_HEAD", inside, 0) == 0 || text_equal(inside, "AUTO_MERGE")));
}

static void take_file(struct survey *survey, const struct delta *delta)
{
	const char *inside = path_relative(delta->path, survey->worktree->git_dir->path);
	const char *name = path_relative(delta->path, survey->repository->path);
	enum role role = role_in_repository(inside, false);

	if (text_starts(inside, "reftable/"))
		survey_gap(survey, "reftable", gap_reftable);
	else if (role == ROLE_HEAD)
		take_head(survey, name);
	else if (role == ROLE_INDEX || text_starts(inside, "sharedindex."))
		survey_index(survey, delta);
	else if (names_commits(inside, role))
		take_lines(survey, delta, name, role);
}

/* The files of the git directory that arrive as the guest wrote them. */
static void take_files(struct survey *survey)
{
	for_each_delta_below(delta, survey->review, survey->worktree->git_dir) {
		if (delta->fate == FATE_APPLY && S_ISREG(delta->guest.mode) &&
		    !delta->guest.withheld)
			take_file(survey, delta);
	}
}

static void take_updates(struct survey *survey, const struct git_plan *plan, size_t first)
{
	for (size_t i = first; i < plan->count; i++)
		follow_value(survey, plan->updates[i].name, plan->updates[i].value);
	for (size_t i = first; i < plan->count && survey_spend(survey, 0, 0); i++) {
		scoped_free char *before = refs_value(survey->host, plan->updates[i].name);

		survey_ref(survey, plan->updates[i].name, before, plan->updates[i].value);
	}
}

/* The first is the repository's own. A linked one's commits are named by its working tree. */
static size_t open_worktrees(struct survey *survey, struct worktree **out)
{
	const struct delta *repository = survey->repository;
	struct worktree *worktrees = must_have(malloc(sizeof(struct worktree)));
	size_t count = 1;

	worktree_open(survey, repository, worktrees);
	for_each_delta_below(delta, survey->review, repository) {
		if (delta->parent->parent != repository || !S_ISDIR(delta->guest.mode) ||
		    !text_equal(delta->parent->name, "worktrees") ||
		    !survey_spend(survey, WORKTREE_OVERHEAD, 0))
			continue;
		worktrees = must_have(reallocarray(worktrees, count + 1, sizeof(struct worktree)));
		worktree_open(survey, delta, &worktrees[count++]);
	}
	*out = worktrees;
	return count;
}

static void survey_free(struct survey *survey)
{
	globs_free(&survey->excludes);
	id_map_free(&survey->visited);
	id_map_free(&survey->withheld);
	id_map_free(&survey->reached);
	free(survey->frontier.data);
}

void survey_repository(const struct merger *merger, size_t first_update)
{
	const struct id_map empty = {.seed = merger->review->scene.layer->seed};
	__attribute__((cleanup(survey_free))) struct survey survey = {
		.review = merger->review,
		.arrivals = &merger->plan->arrivals,
		.repository = merger->repository,
		.objects = merger->objects,
		.host = merger->host,
		.guest = merger->guest,
		.excludes = globs_of_options(&merger->plan->arrivals.choice->excludes),
		.visited = empty,
		.withheld = empty,
		.reached = empty,
	};
	scoped_free struct worktree *worktrees = NULL;
	size_t count = open_worktrees(&survey, &worktrees);

	for (size_t i = 0; i < count; i++) {
		survey.worktree = &worktrees[i];
		survey_find_withheld(&survey);
	}
	for (size_t i = 0; i < count; i++) {
		survey.worktree = &worktrees[i];
		follow_head(&survey);
	}
	survey.worktree = worktrees;
	take_updates(&survey, merger->plan, first_update);
	for (size_t i = 0; i < count; i++) {
		survey.worktree = &worktrees[i];
		take_files(&survey);
		worktree_close(&worktrees[i]);
	}
	survey.worktree = NULL;
}
