#include "writer/undo.h"

#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/path.h"
#include "policy/risk/git_roles.h"
#include "state/undo_history.h"
#include "writer/copy.h"
#include "writer/identity.h"
#include "writer/other_names.h"
#include "writer/ref_files.h"
#include "writer/ref_tables.h"

#define PERMISSIONS (ACCESSPERMS | S_ISVTX)

static const char edited_since[] = "changed since the apply";

struct undoer {
	struct project *project;
	const struct text_list *refreshed;
	struct text_list *edited;
	struct plan applied;
	struct plan *plan;
	struct walker walker;
	struct other_names others;
	struct id_map made;  /* by path: the steps that have put something there */
	struct id_map moves; /* by number: the other end of each step of a move */
};

static struct file_id key_of(const char *path)
{
	return (struct file_id){hash_bytes(path, strlen(path), 1),
				hash_bytes(path, strlen(path), 2)};
}

static struct file_id move_key(const struct step *step, bool is_take)
{
	return (struct file_id){is_take, step->number};
}

static const struct step *other_end(const struct undoer *undoer, const struct step *step)
{
	return id_map_get(&undoer->moves, move_key(step, step->kind != STEP_TAKE));
}

static void index_steps(struct undoer *undoer)
{
	for_each_step(step, &undoer->applied) {
		const bool makes =
			step_puts(step) || (step->kind == STEP_DIRECTORY && !step->expected.mode);

		if ((makes && id_map_put(&undoer->made, key_of(step->path), step) < 0) ||
		    ((step_puts(step) || step->kind == STEP_TAKE) &&
		     id_map_put(&undoer->moves, move_key(step, step->kind == STEP_TAKE), step) < 0))
			must_have(NULL);
	}
}

static void object(struct undoer *undoer, const char *path, const char *reason)
{
	text_list_add(undoer->edited, project_label(undoer->project, path));
	text_list_add(undoer->edited, text_copy(reason));
}

static struct identity look_at(struct undoer *undoer, const char *path)
{
	struct statx status;

	walker_stat(&undoer->walker, path, &status);
	return identity_of(&status);
}

/* Moves keep even numbers, and what is staged anew gets odd ones. */
static struct step *add_step(struct undoer *undoer, enum step_kind kind, const struct step *applied)
{
	struct step *step = plan_add(undoer->plan, kind, applied->path);

	step->stage = applied->stage;
	step->role = applied->role;
	step->git_dir = text_copy_optional(applied->git_dir);
	if (step_puts(step))
		step->number = 2 * undoer->plan->count + 1;
	return step;
}

/* `make` must find the old content newer than what was built from the applied one. */
static struct write_order order_of(const struct step *step, struct timespec mtime)
{
	return step->role ? (struct write_order){0}
			  : (struct write_order){(uint64_t)MAX(1, mtime.tv_sec) * 1000000000 +
							 (uint64_t)mtime.tv_nsec,
						 0};
}

static char *find_old(const struct undoer *undoer, const struct step *applied)
{
	return undo_history_find(undoer->project->grant.undoes, &undoer->applied, applied,
				 VERSION_OLD);
}

/* The old file itself comes back if it can, with its other names and whoever has it open. */
static void restore(struct undoer *undoer, const struct step *applied, struct identity expected)
{
	scoped_free char *old = find_old(undoer, applied);
	struct step *step = add_step(
		undoer, applied->kind >= STEP_PUT_GITS ? STEP_PUT_GITS : STEP_PUT, applied);

	step->expected = expected;
	if (!old || source_of(&undoer->walker, old, &step->source) < 0 ||
	    S_ISDIR(step->source.mode)) {
		object(undoer, applied->path, "its earlier version is no longer kept");
		return;
	}

	const char *other =
		applied->had_other_names && look_at(undoer, old).inode != applied->expected.inode
			? other_names_find(&undoer->others, &undoer->applied, applied, old)
			: NULL;

	step->twin = text_copy(other ? other : old);
	step->model_file = text_copy(old);
	if (applied->had_other_names)
		step->link_group = applied->expected.inode * (undoer->applied.grounds.count + 1) +
				   applied->stage;
	if (S_ISREG(step->source.mode) && (applied->order.time || step_removes(applied)))
		step->order = order_of(applied, step->source.mtime);
}

/* Where case is ignored, the name answers for the file that the apply gave another spelling. */
static bool is_listed(struct undoer *undoer, const char *path)
{
	scoped_free char *parent = path_parent(path);
	scoped_list names = {0};

	return walker_list(&undoer->walker, parent, &names) < 0 ||
	       text_list_has(&names, basename(path));
}

static void check_emptied(struct undoer *undoer, const char *directory)
{
	scoped_list names = {0};

	walker_list(&undoer->walker, directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);

		if (!id_map_get(&undoer->made, key_of(path)))
			object(undoer, path, "new since the apply, in a directory that has to go");
	}
}

/* A name that the apply cleared must still be free, or hold only what the apply put there. */
static void check_vacant(struct undoer *undoer, const char *path)
{
	const struct step *maker = id_map_get(&undoer->made, key_of(path));

	if (!maker && look_at(undoer, path).mode && is_listed(undoer, path))
		object(undoer, path, "made again since the apply");
	if (!maker || maker->kind != STEP_DIRECTORY)
		return;

	const struct step *end = undoer->applied.items + undoer->applied.count;

	for (const struct step *step = maker; step < end && path_within(step->path, path); step++) {
		if (step->kind == STEP_DIRECTORY)
			check_emptied(undoer, step->path);
	}
}

static void undo_directory_removal(struct undoer *undoer, const struct step *applied)
{
	struct step *step = add_step(undoer, STEP_DIRECTORY, applied);

	if (S_ISDIR(look_at(undoer, applied->path).mode) && is_listed(undoer, applied->path)) {
		step->expected.mode = S_IFDIR;
		return;
	}
	check_vacant(undoer, applied->path);
	step->mode = applied->expected.mode & (S_IFMT | PERMISSIONS);
	step->model_directory = find_old(undoer, applied);
	step->number = step->model_directory ? 2 * undoer->plan->count + 1 : 0;
}

static void undo_removal(struct undoer *undoer, const struct step *applied)
{
	if (S_ISDIR(applied->expected.mode)) {
		undo_directory_removal(undoer, applied);
		return;
	}
	check_vacant(undoer, applied->path);
	restore(undoer, applied, (struct identity){0});
}

static bool is_removed_next(const struct undoer *undoer, const struct step *applied)
{
	const struct step *next = applied + 1;

	return applied->expected.mode && next < undoer->applied.items + undoer->applied.count &&
	       step_removes(next) && text_equal(next->path, applied->path);
}

static void undo_directory(struct undoer *undoer, const struct step *applied)
{
	const mode_t before = applied->expected.mode;
	const mode_t now = look_at(undoer, applied->path).mode;
	const bool has_new_mode =
		before && applied->mode && ((applied->mode ^ before) & PERMISSIONS);

	if (is_removed_next(undoer, applied) || (applied->git_dir && !S_ISDIR(now)))
		return;
	if (!S_ISDIR(now) || (has_new_mode && ((now ^ applied->mode) & PERMISSIONS) &&
			      ((now ^ before) & PERMISSIONS))) {
		object(undoer, applied->path, now ? edited_since : "removed since the apply");
		return;
	}

	struct step *step = add_step(undoer, STEP_DIRECTORY, applied);

	step->expected.mode = S_IFDIR;
	if (has_new_mode || (now & S_IRWXU) != S_IRWXU)
		step->mode = (has_new_mode ? before : now) & (S_IFMT | PERMISSIONS);
	if (!before)
		add_step(undoer, applied->git_dir ? STEP_REMOVE_GITS : STEP_REMOVE, applied)
			->expected.mode = now;
}

static void undo_take(struct undoer *undoer, const struct step *applied)
{
	const struct step *put = other_end(undoer, applied);

	check_vacant(undoer, applied->path);

	struct step *step = add_step(undoer, STEP_PUT, applied);

	step->number = 2 * applied->number;
	if (put && put->order.time)
		step->order = order_of(applied, applied->expected.mtime);
}

static bool is_as_it_arrived(struct undoer *undoer, const struct step *applied,
			     const struct identity *now)
{
	const struct identity *arrived = &applied->arrived;
	struct path_at at;

	if (applied->role == ROLE_INDEX && text_list_has(undoer->refreshed, applied->path))
		return S_ISREG(now->mode);
	if (((now->mode ^ arrived->mode) & (applied->role ? S_IFMT : S_IFMT | ACCESSPERMS)) ||
	    now->size != arrived->size || walker_find(&undoer->walker, applied->path, &at) < 0)
		return false;
	return applied->fingerprint ? fingerprint_at(at) == applied->fingerprint
				    : now->inode == arrived->inode;
}

/* Git may go on writing a log or a message. Of those, only the list of stashes holds work. */
static bool is_only_a_note(const struct step *applied)
{
	return applied->role == ROLE_MESSAGE ||
	       (applied->role == ROLE_LOG &&
		!(applied->git_dir &&
		  text_equal(path_relative(applied->path, applied->git_dir), "logs/refs/stash")));
}

static void undo_put(struct undoer *undoer, const struct step *applied)
{
	const struct step *take = other_end(undoer, applied);
	const struct identity now = look_at(undoer, applied->path);
	scoped_free char *old = find_old(undoer, applied);
	const bool has_old = old || applied->expected.mode;

	if (!is_as_it_arrived(undoer, applied, &now)) {
		if (take || !is_only_a_note(applied))
			object(undoer, applied->path,
			       now.mode ? edited_since : "removed since the apply");
		return;
	}
	if (take) {
		struct step *step = add_step(undoer, STEP_TAKE, applied);

		step->number = 2 * applied->number;
		step->mode = take->mode ? take->expected.mode & (S_IFMT | ACCESSPERMS) : 0;
	}
	if (has_old) {
		restore(undoer, applied, take ? (struct identity){0} : now);
	} else if (!take) {
		const bool is_gits = applied->git_dir && applied->kind == STEP_PUT_GITS;

		add_step(undoer, is_gits ? STEP_REMOVE_GITS : STEP_REMOVE, applied)->expected = now;
	}
}

static struct step *find_step(const struct plan *plan, const char *path)
{
	for_each_step(step, plan) {
		if (text_equal(step->path, path))
			return step;
	}
	return NULL;
}

static void unpack_ref(struct undoer *undoer, const struct step *applied)
{
	scoped_free char *path = path_join(applied->git_dir, "packed-refs");
	struct step *step = find_step(undoer->plan, path);

	if (!step) {
		step = add_step(undoer, STEP_PUT_GITS, applied);
		text_replace(&step->path, text_copy(path));
		step->expected = look_at(undoer, path);
		step->model_file = text_copy(path);
		step->source.mode = S_IFREG;
		step->source.text = ref_read_packed(&undoer->walker, applied->git_dir);
	}
	if (step->source.text)
		ref_cut_packed(step->source.text, path_relative(applied->path, applied->git_dir));
	else
		object(undoer, path, edited_since);
}

/* A ref goes by its value, since Git may have packed it meanwhile. */
static void undo_ref(struct undoer *undoer, const struct step *applied)
{
	scoped_free char *value = ref_value(&undoer->walker, applied);
	scoped_free char *packed = ref_packed_value(&undoer->walker, applied);
	scoped_free char *line = text_format("%s\n", value);
	const char *before = applied->old_value;
	const bool needs_file = *before && (applied->expected.mode || !text_equal(packed, before));

	if (text_equal(value, before))
		return;
	if (!text_equal(line, applied->source.text)) {
		object(undoer, applied->path,
		       *value ? "moved since the apply" : "removed since the apply");
		return;
	}
	if (!*before && *packed)
		unpack_ref(undoer, applied);

	struct step *step =
		add_step(undoer, needs_file ? STEP_PUT_GITS : STEP_REMOVE_GITS, applied);

	step->expected = look_at(undoer, applied->path);
	step->old_value = text_copy(value);
	if (!needs_file)
		return;
	step->source = (struct source){.mode = S_IFREG, .text = text_format("%s\n", before)};
	step->model_file = text_copy(applied->path);
	step->model_directory = text_copy(applied->git_dir);
}

static void undo_step(struct undoer *undoer, const struct step *applied)
{
	/* Objects stay, since other commits may have come to need them. */
	if ((applied->role == ROLE_OBJECT && applied->git_dir) || ref_tables_include(applied))
		return;
	if (applied->kind == STEP_DIRECTORY)
		undo_directory(undoer, applied);
	else if (applied->kind == STEP_TAKE)
		undo_take(undoer, applied);
	else if (step_removes(applied))
		undo_removal(undoer, applied);
	else if (applied->old_value && applied->git_dir && applied->source.text)
		undo_ref(undoer, applied);
	else
		undo_put(undoer, applied);
}

int undo_plan(struct project *project, const struct text_list *refreshed, struct text_list *edited,
	      struct plan *out)
{
	struct undoer undoer = {.project = project,
				.refreshed = refreshed,
				.edited = edited,
				.plan = out,
				.walker = WALKER_NONE};
	const int err = undo_history_read(project->grant.undoes, &undoer.applied);

	if (err < 0)
		plan_free(&undoer.applied);
	index_steps(&undoer);
	for (size_t i = 0; i < undoer.applied.grounds.count; i++)
		text_list_add(&out->grounds, text_copy(undoer.applied.grounds.items[i]));
	/* To make directories has needed no stage, but every removal has one. */
	if (err == 0 && out->grounds.count == 0)
		text_list_add(&out->grounds, text_copy(undoer.applied.target));
	for_each_step(step, &undoer.applied)
		undo_step(&undoer, step);
	plan_free(&undoer.applied);
	walker_reset(&undoer.walker);
	other_names_free(&undoer.others);
	id_map_free(&undoer.made);
	id_map_free(&undoer.moves);
	return err < 0 ? project_fail(project, err, "read", project->grant.undoes) : 0;
}
