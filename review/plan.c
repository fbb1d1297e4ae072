#include "review/plan.h"

#include <string.h>

#include "base/path.h"
#include "review/content.h"
#include "review/writer_client.h"

/* A directory of the host's, as the place of a stage. */
struct ground {
	const struct delta *top; /* of its mount, within the project */
	uint64_t mount;
	uint64_t device; /* subvolumes share a mount */
	uint32_t stage;	 /* of a top: the index plus one, once it has a stage */
};

struct planner {
	struct review *review;
	struct plan *plan;
	struct ground *grounds; /* by delta */
};

static int scan(struct planner *planner, const struct delta *delta)
{
	struct ground *ground = &planner->grounds[delta->index];
	struct statx status;

	if (delta->parent)
		*ground = planner->grounds[delta->parent->index];
	if (!S_ISDIR(delta->host.mode) || !S_ISDIR(delta->guest.mode))
		return 0;

	int err = walker_stat(&planner->review->merged.walker, delta->path, &status);

	if (err < 0)
		return review_fail(planner->review, err, "read", delta->label);
	if (!delta->parent || ground->mount != status.stx_mnt_id ||
	    ground->device != file_id_of(&status).device)
		*ground = (struct ground){delta, status.stx_mnt_id, file_id_of(&status).device, 0};
	return 0;
}

static uint32_t stage_for(struct planner *planner, const struct delta *delta)
{
	const struct delta *top = planner->grounds[delta->index].top;
	struct ground *ground = &planner->grounds[top->index];
	struct text_list *stages = &planner->plan->grounds;

	if (!ground->stage) {
		text_list_add(stages, text_copy(top->path));
		ground->stage = (uint32_t)stages->count;
	}
	return ground->stage - 1;
}

static struct identity identity_of(const struct baseline *file)
{
	return (struct identity){file->mode, file->inode, file->size, file->mtime};
}

static const struct merged_file *arrival_of(const struct delta *delta)
{
	return delta->arriving.mode ? &delta->arriving : &delta->guest;
}

/* Whether the host's own file can be moved to where the guest has it. */
static bool is_taken(const struct planner *planner, const struct delta *source)
{
	const struct delta *to = source->to;

	return to && to->guest.host && !to->arriving.mode && !S_ISDIR(to->guest.mode) &&
	       !(merged_is_metacopy(&to->guest) && to->guest.node->names > 1) &&
	       source->fate == FATE_APPLY && to->fate == FATE_APPLY &&
	       planner->grounds[source->index].top == planner->grounds[to->index].top;
}

static bool changes_names_in(const struct review *review, const struct delta *directory)
{
	for (size_t i = directory->index + 1; i < directory->end; i = review->deltas[i]->end) {
		const struct delta *child = review->deltas[i];

		if (child->fate == FATE_APPLY &&
		    !(S_ISDIR(child->host.mode) && S_ISDIR(child->guest.mode)))
			return true;
	}
	return false;
}

/* The host's directory that this one is, or was moved from, or will inherit from. */
static const struct delta *model_of(const struct delta *directory)
{
	while (!S_ISDIR(directory->host.mode) && !directory->from)
		directory = directory->parent;
	return S_ISDIR(directory->host.mode) ? directory : directory->from;
}

static void plan_directory(struct planner *planner, const struct delta *delta)
{
	bool is_applied = delta->fate == FATE_APPLY;
	bool exists = S_ISDIR(delta->host.mode);
	bool sets_mode = is_applied && S_ISDIR(delta->guest.mode);

	if (!sets_mode && !changes_names_in(planner->review, delta))
		return;

	struct step *step = plan_add(planner->plan, STEP_DIRECTORY, delta->path);

	if (sets_mode)
		step->mode = carried_mode(delta->guest.mode);
	else if (exists && (delta->host.mode & S_IRWXU) != S_IRWXU)
		step->mode = carried_mode(delta->host.mode); /* it is opened up meanwhile */
	step->expected.mode = exists ? S_IFDIR : 0;
	if (!sets_mode || exists)
		return;
	step->model_directory = text_copy(model_of(delta)->path);
	if (delta->from) {
		step->stage = stage_for(planner, delta);
		step->number = delta->index;
	}
}

/* Git reads its index's time to tell which entries to distrust, so its files keep theirs. */
static bool gets_new_time(struct review *review, const struct delta *delta)
{
	const struct merged_file host = delta_host_side(delta);
	const struct merged_file *arrival = arrival_of(delta);

	return S_ISREG(arrival->mode) && !delta_is_gits(delta) &&
	       (carried_mode(host.mode) == carried_mode(arrival->mode) ||
		!content_equal(&review->merged, &host, arrival));
}

static bool goes_last(const struct delta *delta)
{
	return delta_is_gits(delta) && delta->role != ROLE_OBJECT;
}

/* For the step that takes the host's file from its name. */
static void expect(struct planner *planner, struct step *step, const struct delta *delta)
{
	step->stage = stage_for(planner, delta);
	step->expected = identity_of(&delta->host);
	step->saves = delta->saves;
}

static void plan_take(struct planner *planner, const struct delta *delta)
{
	struct step *step = plan_add(planner->plan, STEP_TAKE, delta->path);
	const mode_t mode = carried_mode(delta->to->guest.mode);

	expect(planner, step, delta);
	step->number = delta->to->index;
	step->mode = S_ISREG(mode) && mode != carried_mode(delta->host.mode) ? mode : 0;
}

static int plan_content(struct review *review, const struct delta *delta, struct step *step)
{
	const struct layer_node *node = arrival_of(delta)->node;
	const int err = writer_source_of(&review->merged, arrival_of(delta), &step->source);

	if (node && node->names > 1) {
		step->link_group = node->id;
		step->twin = text_copy_optional(
			id_map_get(&review->twins, (struct file_id){.inode = node->id}));
	}
	/* A moved file keeps the attributes that it had, and any other gets those of the old one.
	 */
	if (delta->from && S_ISREG(delta->from->host.mode))
		step->model_file = text_copy(delta->from->path);
	else if (S_ISREG(step->expected.mode))
		step->model_file = text_copy(delta->path);
	step->model_directory = text_copy(model_of(delta->parent)->path);
	return err < 0 ? review_fail(review, err, "read", delta->label) : 0;
}

static int plan_name(struct planner *planner, const struct delta *delta)
{
	bool puts = delta->guest.mode && !S_ISDIR(delta->guest.mode);
	bool overwrites = puts && !S_ISDIR(delta->host.mode) && !is_taken(planner, delta);

	if (is_taken(planner, delta))
		plan_take(planner, delta);
	else if (delta->host.mode && !overwrites &&
		 !(S_ISDIR(delta->host.mode) && S_ISDIR(delta->guest.mode)))
		expect(planner, plan_add(planner->plan, STEP_REMOVE, delta->path), delta);
	if (!puts)
		return 0;

	struct step *step =
		plan_add(planner->plan, goes_last(delta) ? STEP_PUT_GITS : STEP_PUT, delta->path);

	step->stage = stage_for(planner, delta);
	step->number = delta->index;
	if (gets_new_time(planner->review, delta))
		step->order = write_order_of(arrival_of(delta));
	if (overwrites)
		expect(planner, step, delta);
	return delta->from && is_taken(planner, delta->from)
		       ? 0
		       : plan_content(planner->review, delta, step);
}

static int plan_ref(struct planner *planner, const struct ref_update *update, size_t number)
{
	struct review *review = planner->review;
	scoped_free char *path = path_join(update->repository->path, update->name);
	struct step *step = plan_add(planner->plan, STEP_PUT_GITS, path);
	struct statx status;
	const int err = walker_stat(&review->merged.walker, path, &status);
	const struct baseline host = baseline_of(&status);

	step->stage = stage_for(planner, update->repository);
	step->number = number;
	step->expected = identity_of(&host);
	step->old_value = text_copy(update->before ? update->before : "");
	step->source = (struct source){.mode = S_IFREG, .text = text_format("%s\n", update->value)};
	step->model_file = S_ISREG(host.mode) ? text_copy(path) : NULL;
	step->model_directory = text_copy(model_of(update->repository)->path);
	if (!refs_target(update->value))
		step->fallback = text_format("%s/refs/cordon/%s", update->repository->path,
					     review->sandbox->name);
	return err < 0 ? review_fail(review, err, "read", path) : 0;
}

/* The host's file is looked at before it is read, so that no later change can pass for expected. */
static int expect_list(struct review *review, const struct table_file *list, struct step *step)
{
	scoped_free char *now = NULL;
	struct statx status;
	const int err = walker_stat(&review->merged.walker, list->path, &status);
	const struct baseline host = baseline_of(&status);

	if (err < 0)
		return review_fail(review, err, "read", list->path);
	step->expected = identity_of(&host);
	if (walker_read_file(&review->merged.walker, list->path, host.size, &now) < 0 ||
	    !text_equal(now, list->before))
		return problem_set(review->problem, -EAGAIN,
				   "'%s' has just changed on the host; try again", list->path);
	return 0;
}

static int plan_table(struct planner *planner, const struct table_file *table, size_t number)
{
	struct step *step = plan_add(planner->plan, STEP_PUT_GITS, table->path);
	scoped_free char *directory = path_parent(table->path);
	scoped_free char *list = path_join(directory, "tables.list");
	const mode_t mode = walker_mode(&planner->review->merged.walker, list);
	struct stat status;

	if (stat(table->content, &status) < 0)
		return review_fail(planner->review, last_error(), "read", table->content);
	step->stage = stage_for(planner, table->repository);
	step->number = number;
	step->source = (struct source){mode ? carried_mode(mode) : S_IFREG | 0644,
				       (uint64_t)status.st_size, status.st_mtim,
				       .path = text_copy(table->content)};
	step->model_file = mode ? text_copy(list) : NULL;
	step->fallback = table->is_rescue ? text_copy(list) : NULL;
	step->model_directory = move_pointer(&directory);
	return table->before ? expect_list(planner->review, table, step) : 0;
}

static int check_way(struct review *review, const struct delta *delta)
{
	const struct delta *above = delta->parent ? delta_on_host_above(delta) : delta;

	return S_ISDIR(above->host.mode) || above->fate == FATE_APPLY
		       ? 0
		       : review_fail(review, -ENOTDIR, "write", delta->label);
}

static int plan_delta(struct planner *planner, struct delta *delta)
{
	plan_directory(planner, delta);
	if (delta->fate != FATE_APPLY)
		return 0;

	const int err = plan_name(planner, delta);

	return err < 0 ? err : check_way(planner->review, delta);
}

static int plan_all(struct planner *planner, const struct git_plan *git)
{
	struct review *review = planner->review;
	int err = 0;

	for (size_t i = 0; i < review->count && err == 0; i++)
		err = scan(planner, review->deltas[i]);
	for (size_t i = 0; i < review->count && err == 0; i++)
		err = plan_delta(planner, review->deltas[i]);
	for (size_t i = 0; i < git->count && err == 0; i++)
		err = git->updates[i].is_in_table
			      ? 0
			      : plan_ref(planner, &git->updates[i], review->count + i);
	for (size_t i = 0; i < git->tables.count && err == 0; i++)
		err = plan_table(planner, &git->tables.items[i], review->count + git->count + i);
	return err;
}

int plan_make(struct review *review, const struct git_plan *git, struct plan *out)
{
	scoped_free struct ground *grounds = must_have(calloc(review->count + 1, sizeof(*grounds)));

	return plan_all(&(struct planner){review, out, grounds}, git);
}
