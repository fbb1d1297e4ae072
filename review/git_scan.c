#include "review/git_scan.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "review/bookkeeping.h"
#include "review/hooks.h"
#include "review/risk.h"

enum {
	LIST_BYTES = 64 << 20,
	WORKTREE_OVERHEAD = 512 << 10,
};

const char gap_too_much[] = "the sandbox's commits hold more than diff can show";
static const char gap_damaged[] = "some of the sandbox's commits cannot be read, and are not shown";
static const char gap_unplain[] = "what it names cannot be read, and is not shown";

void scan_gap(struct git_scan *scan, const char *name, const char *reason)
{
	scoped_free char *label = path_join(scan->repository->label, name);

	incoming_add_risk(scan->incoming, label, reason, true);
}

bool scan_spend(struct git_scan *scan, uint64_t bytes_read, uint64_t bytes_kept)
{
	struct incoming *incoming = scan->incoming;

	incoming->bytes_read += bytes_read < SCAN_BYTES_READ ? bytes_read : SCAN_BYTES_READ;
	incoming->bytes_kept += bytes_kept;
	if (incoming->bytes_read < SCAN_BYTES_READ && incoming->bytes_kept < SCAN_BYTES_KEPT &&
	    incoming->changes < SCAN_MOST_CHANGES && !incoming_is_late(incoming))
		return true;
	scan_gap(scan, "objects", gap_too_much);
	return false;
}

git_object *scan_read(struct git_scan *scan, git_repository *store, const git_oid *id,
		      git_object_t type)
{
	git_object *object = NULL;
	git_odb *odb = NULL;
	git_object_t found;
	size_t size = 0;

	if (git_repository_odb(&odb, store) == 0)
		git_odb_read_header(&size, &found, odb, id);
	git_odb_free(odb);
	if (!scan_spend(scan, size > SCAN_OBJECT_OVERHEAD ? size : SCAN_OBJECT_OVERHEAD, 0))
		return NULL;
	if (git_object_lookup(&object, store, id, type) < 0)
		scan_gap(scan, "objects", gap_damaged);
	return object;
}

struct git_source *scan_add_source(struct git_scan *scan, enum source_kind kind, const char *name)
{
	scan_spend(scan, 0, sizeof(struct git_source) + strlen(name));
	return incoming_add_source(scan->incoming, kind, scan->repository, name);
}

static char *linked_worktree_path(struct git_scan *scan, const struct delta *git_dir)
{
	struct merged_tree *merged = &scan->review->merged;
	scoped_merged_file file = {0};
	scoped_free char *text = NULL;

	if (merged_child(merged, &git_dir->guest, "gitdir", &file) < 0 || !S_ISREG(file.mode) ||
	    file.withheld || merged_read(merged, &file, PATH_MAX, &text) <= 0)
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

static char *worktree_path(struct git_scan *scan, const struct delta *git_dir)
{
	const struct info *info = &scan->review->sandbox->info;

	if (git_dir != scan->repository)
		return linked_worktree_path(scan, git_dir);
	if (!git_dir->parent)
		return text_equal(git_dir->path, info->git_dir) ? text_copy(info->target) : NULL;
	if (!git_dir->parent->repository && !text_equal(git_dir->name, ".git"))
		return text_copy(info->target); /* whose `.git` leads here */
	return git_dir->parent->repository ? submodule_path(git_dir)
					   : text_copy(git_dir->parent->path);
}

static char *name_in_repository(const struct git_scan *scan, const char *name)
{
	scoped_free char *path = path_join(scan->worktree->git_dir->path, name);

	return text_copy(path_relative(path, scan->repository->path));
}

/* NULL if there is none, or if it is a file that the guest moved there unread. */
static char *head_value(const struct git_scan *scan, const struct refs *refs)
{
	scoped_free char *name = name_in_repository(scan, "HEAD");
	scoped_merged_file file = {0};

	return refs && merged_below(refs->merged, refs->directory, name, &file) == 0 &&
			       !file.withheld
		       ? refs_value(refs, name)
		       : NULL;
}

static void worktree_open(struct git_scan *scan, const struct delta *git_dir, struct worktree *out)
{
	const char *target = scan->review->sandbox->info.target;
	scoped_free char *path = worktree_path(scan, git_dir);

	*out = (struct worktree){git_dir, .is_in_target = path && path_within(path, target)};
	scan->worktree = out;

	scoped_free char *hosts = head_value(scan, scan->host);
	scoped_free char *guests = head_value(scan, scan->guest);

	out->path = text_copy(out->is_in_target ? path : target);
	out->risk_top = risk_find_top(out->path);
	out->host_id = hosts ? refs_resolve(scan->host, hosts) : NULL;
	out->guest_id = refs_resolve(scan->guest, guests);
	out->host_tree = objects_tree_of(scan->objects, out->host_id);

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

void scan_follow_value(struct git_scan *scan, const char *name, const char *value)
{
	git_oid id;

	if (value && objects_parse_id(scan->objects, value, &id))
		scan_follow(scan, name, &id);
	else if (value && objects_is_id(value))
		scan_gap(scan, "objects", gap_damaged);
}

static void follow_head(struct git_scan *scan)
{
	const struct worktree *worktree = scan->worktree;
	scoped_free char *name = name_in_repository(scan, "HEAD");
	scoped_free char *value = head_value(scan, scan->guest);

	if (worktree->guest_id &&
	    !(worktree->host_id && text_equal(worktree->host_id, worktree->guest_id)))
		scan_follow_value(scan, refs_target(value) ? refs_target(value) : name,
				  worktree->guest_id);
}

void scan_take_head(struct git_scan *scan, const char *name)
{
	const struct worktree *worktree = scan->worktree;
	scoped_free char *value = head_value(scan, scan->guest);

	if (!value || !refs_is_value(value)) {
		scan_gap(scan, name, gap_unplain);
		return;
	}
	scan_ref(scan, name, worktree->host_id, worktree->guest_id);

	struct git_source *source = &scan->incoming->sources[scan->incoming->count - 1];

	text_replace(&source->value, move_pointer(&value));
	text_replace(&source->old_value, head_value(scan, scan->host));
}

void scan_follow_remembered(struct git_scan *scan, const char *name, const char *word)
{
	git_oid id;

	if (word && objects_parse_id(scan->objects, word, &id) &&
	    !objects_on_host(scan->objects, &id) && git_odb_exists(scan->objects->all, &id))
		scan_follow(scan, name, &id);
}

static void take_line(struct git_scan *scan, const char *name, enum role role, char *line)
{
	const char *file = basename(name);
	const char *first = strsep(&line, " \t");

	if (role == ROLE_LOG) {
		scan_follow_remembered(scan, name, first);
		scan_follow_remembered(scan, name, strsep(&line, " "));
	} else if (text_equal(file, "FETCH_HEAD") || text_equal(file, "ORIG_HEAD")) {
		scan_follow_remembered(scan, name, first);
	} else if (text_equal(file, "packed-refs")) {
		if (line && *first != '#')
			scan_follow_value(scan, line, first);
	} else if (!line && objects_is_id(first)) {
		scan_follow_value(scan, name, first);
		scan_ref(scan, name, NULL, first);
	} else if (*first && !(role == ROLE_REF && text_equal(first, "ref:"))) {
		/* The next commit's parents may be any expressions in MERGE_HEAD. */
		scan_gap(scan, name, gap_unplain);
	}
}

static void take_lines(struct git_scan *scan, const struct delta *delta, const char *name,
		       enum role role)
{
	scoped_free char *text = NULL;
	ssize_t size = merged_read(&scan->review->merged, &delta->guest, LIST_BYTES, &text);
	char *rest = text;

	if (size < 0 || strlen(text) != (size_t)size) {
		scan_gap(scan, name, gap_unplain);
		return;
	}
	for (char *line; (line = strsep(&rest, "\n")) && scan_spend(scan, SCAN_OBJECT_OVERHEAD, 0);)
		take_line(scan, name, role, line);
}

static bool names_commits(const struct git_scan *scan, const char *inside, enum role role)
{
	/* There it is a file that keeps an older Git out. */
	if (scan->objects->format.has_reftable && text_equal(inside, "refs/heads"))
		return false;
	return role == ROLE_REF || role == ROLE_LOG || text_starts(inside, "refs/replace/") ||
	       (role == ROLE_MESSAGE &&
		(fnmatch("*_HEAD", inside, 0) == 0 || text_equal(inside, "AUTO_MERGE")));
}

/* Tables arrive as they are only in a git directory that is new. */
static void take_table_file(struct git_scan *scan, const char *inside)
{
	if (!scan->objects->format.has_reftable)
		scan_gap(scan, "reftable", gap_unplain);
	else if (text_equal(inside, REFTABLE_LIST))
		scan_whole_stack(scan);
}

static void take_file(struct git_scan *scan, const struct delta *delta)
{
	const char *inside = path_relative(delta->path, scan->worktree->git_dir->path);
	const char *name = path_relative(delta->path, scan->repository->path);
	enum role role = role_in_repository(inside, false);

	if (text_starts(inside, "reftable/"))
		take_table_file(scan, inside);
	else if (role == ROLE_HEAD && !scan->objects->format.has_reftable)
		scan_take_head(scan, name);
	else if (role == ROLE_INDEX)
		scan_index(scan, delta);
	else if (names_commits(scan, inside, role))
		take_lines(scan, delta, name, role);
}

/* The files of the git directory that arrive as the guest wrote them. */
static void take_files(struct git_scan *scan)
{
	for_each_delta_below(delta, scan->review, scan->worktree->git_dir) {
		if (delta->fate == FATE_APPLY && S_ISREG(delta->guest.mode) &&
		    !delta->guest.withheld)
			take_file(scan, delta);
	}
}

static void take_updates(struct git_scan *scan, const struct git_plan *plan, size_t first)
{
	for (size_t i = first; i < plan->count; i++)
		scan_follow_value(scan, plan->updates[i].name, plan->updates[i].value);
	for (size_t i = first; i < plan->count && scan_spend(scan, 0, 0); i++) {
		scoped_free char *before = refs_value(scan->host, plan->updates[i].name);

		scan_ref(scan, plan->updates[i].name, before, plan->updates[i].value);
	}
}

/* The first is the repository's own. A linked one's commits are named by its working tree. */
static size_t open_worktrees(struct git_scan *scan, struct worktree **out)
{
	const struct delta *repository = scan->repository;
	struct worktree *worktrees = must_have(malloc(sizeof(struct worktree)));
	size_t count = 1;

	worktree_open(scan, repository, worktrees);
	for_each_delta_below(delta, scan->review, repository) {
		if (delta->parent->parent != repository || !S_ISDIR(delta->guest.mode) ||
		    !text_equal(delta->parent->name, "worktrees") ||
		    bookkeeping_is_worktree(delta) || !scan_spend(scan, WORKTREE_OVERHEAD, 0))
			continue;
		worktrees = must_have(reallocarray(worktrees, count + 1, sizeof(struct worktree)));
		worktree_open(scan, delta, &worktrees[count++]);
	}
	*out = worktrees;
	return count;
}

static void scan_free(struct git_scan *scan)
{
	globs_free(&scan->excludes);
	id_map_free(&scan->visited);
	id_map_free(&scan->withheld);
	id_map_free(&scan->reached);
	free(scan->frontier.data);
}

void scan_repository(const struct merger *merger, size_t first_update)
{
	const struct id_map empty = {.seed = merger->review->merged.layer->seed};
	__attribute__((cleanup(scan_free))) struct git_scan scan = {
		.review = merger->review,
		.incoming = &merger->plan->incoming,
		.repository = merger->repository,
		.objects = merger->objects,
		.host = merger->host,
		.guest = merger->guest,
		.excludes = globs_of_options(&merger->plan->incoming.choice->excludes),
		.visited = empty,
		.withheld = empty,
		.reached = empty,
	};
	scoped_free struct worktree *worktrees = NULL;
	scoped_merged_file lfs = {0};
	size_t count = open_worktrees(&scan, &worktrees);

	merged_child(&scan.review->merged, &scan.repository->guest, "lfs", &lfs);
	scan.has_lfs = S_ISDIR(lfs.mode);
	for (size_t i = 0; i < count; i++) {
		scan.worktree = &worktrees[i];
		scan_find_withheld(&scan);
	}
	for (size_t i = 0; i < count; i++) {
		scan.worktree = &worktrees[i];
		follow_head(&scan);
	}
	scan.worktree = worktrees;
	for (size_t i = 0; i < merger->stash.added.count; i++)
		scan_follow_value(&scan, STASH_REF, merger->stash.added.items[i]);
	take_updates(&scan, merger->plan, first_update);
	for (size_t i = 0; i < count; i++) {
		scan.worktree = &worktrees[i];
		scan_table_edits(&scan, merger);
		take_files(&scan);
		worktree_close(&worktrees[i]);
	}
	scan.worktree = NULL;
}
