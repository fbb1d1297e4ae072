/* Turns the deltas that are to be applied into steps. */
#include "review/plan.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "review/attributes.h"
#include "review/content.h"
#include "review/saved.h"

enum {
	/* Up to here, syncing each file costs less than waiting for everybody else's. */
	MOST_SINGLE_SYNCS = 200
};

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
	char *stage_name;
	size_t capacity;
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

/* The sandbox's own directory serves too if it is on the same mount, for a top that is read-only.
 */
static char *stage_path(const struct planner *planner, const struct delta *top)
{
	const struct ground *ground = &planner->grounds[top->index];
	scoped_free char *own =
		access(top->path, W_OK) < 0 ? realpath(planner->review->sandbox->path, NULL) : NULL;
	struct statx status;
	bool is_near = own && walker_stat(&planner->review->merged.walker, own, &status) == 0 &&
		       status.stx_mnt_id == ground->mount &&
		       file_id_of(&status).device == ground->device;

	return path_join(is_near ? own : top->path, planner->stage_name);
}

static uint32_t stage_for(struct planner *planner, const struct delta *delta)
{
	const struct delta *top = planner->grounds[delta->index].top;
	struct ground *ground = &planner->grounds[top->index];
	struct text_list *stages = &planner->plan->stages;

	if (!ground->stage) {
		text_list_add(stages, stage_path(planner, top));
		ground->stage = (uint32_t)stages->count;
	}
	return ground->stage - 1;
}

static struct step *add_step(struct planner *planner, enum step_kind kind, const char *path)
{
	struct plan *plan = planner->plan;

	if (plan->count == planner->capacity) {
		planner->capacity = 2 * planner->capacity + 16;
		plan->steps = must_have(
			reallocarray(plan->steps, planner->capacity, sizeof(struct step)));
	}
	plan->steps[plan->count] = (struct step){.kind = kind, .path = text_copy(path)};
	return &plan->steps[plan->count++];
}

/* Whether the host's own file can be moved to where the guest has it. */
static bool is_taken(const struct planner *planner, const struct delta *source)
{
	const struct delta *to = source->to;

	return to && to->guest.host && !S_ISDIR(to->guest.mode) && source->fate == FATE_APPLY &&
	       to->fate == FATE_APPLY &&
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

/* Nothing may turn out to be impossible once the first file has been replaced. */
static int check_directory(struct review *review, const struct delta *delta, bool sets_mode)
{
	struct statx status;
	struct path_at at;
	int err = walker_stat(&review->merged.walker, delta->path, &status);
	bool is_ours = geteuid() == 0 || status.stx_uid == geteuid();

	if (err == 0)
		err = walker_find(&review->merged.walker, delta->path, &at);
	if (err == 0)
		err = (int)checked(faccessat(at.directory.raw, at.name, W_OK | X_OK, 0));
	if (err == -EACCES && is_ours)
		err = 0;
	if (err == 0 && ((sets_mode && !is_ours) || (status.stx_attributes & STATX_ATTR_APPEND)))
		err = -EPERM;
	return err < 0 ? review_fail(review, err, "change the directory", delta->path) : 0;
}

/* The host's directory that this one is, or was moved from, or will inherit from. */
static const struct delta *model_of(const struct delta *directory)
{
	while (!S_ISDIR(directory->host.mode) && !directory->from)
		directory = directory->parent;
	return S_ISDIR(directory->host.mode) ? directory : directory->from;
}

static void plan_new_directory(struct planner *planner, const struct delta *delta,
			       struct step *step)
{
	step->model = model_of(delta);
	if (delta->from) {
		step->stage = stage_for(planner, delta);
		step->number = delta->index;
	} else if (attributes_have_default_acl(&planner->review->merged.walker,
					       step->model->path)) {
		step->under_acl = true;
		step->mode = attributes_mode_under_acl(step->mode);
	}
}

static int plan_directory(struct planner *planner, const struct delta *delta)
{
	bool is_applied = delta->fate == FATE_APPLY;
	bool exists = S_ISDIR(delta->host.mode);
	bool sets_mode = is_applied && S_ISDIR(delta->guest.mode);

	if (!sets_mode && !changes_names_in(planner->review, delta))
		return 0;

	struct step *step = add_step(planner, STEP_DIRECTORY, delta->path);

	if (sets_mode)
		step->mode = carried_mode(delta->guest.mode);
	else if (exists && (delta->host.mode & S_IRWXU) != S_IRWXU)
		step->mode = carried_mode(delta->host.mode); /* it is opened up meanwhile */
	step->expected.mode = exists ? S_IFDIR : 0;
	if (sets_mode && !exists)
		plan_new_directory(planner, delta, step);
	return exists ? check_directory(planner->review, delta, sets_mode) : 0;
}

/* Git reads its index's time to tell which entries to distrust, so its files keep theirs. */
static bool gets_new_time(struct review *review, const struct delta *delta)
{
	const struct merged_file host = delta_host_side(delta);

	return S_ISREG(delta->guest.mode) && !delta_is_gits(delta) &&
	       (carried_mode(host.mode) == carried_mode(delta->guest.mode) ||
		!content_equal(&review->merged, &host, &delta->guest));
}

static void plan_name(struct planner *planner, struct delta *delta)
{
	bool puts = delta->guest.mode && !S_ISDIR(delta->guest.mode);
	bool overwrites = puts && !S_ISDIR(delta->host.mode) && !is_taken(planner, delta);
	struct step *step;

	if (is_taken(planner, delta)) {
		mode_t mode = carried_mode(delta->to->guest.mode);

		step = add_step(planner, STEP_TAKE, delta->path);
		step->stage = stage_for(planner, delta);
		step->number = delta->to->index;
		step->mode = S_ISREG(mode) && mode != carried_mode(delta->host.mode) ? mode : 0;
	} else if (delta->host.mode && !overwrites &&
		   !(S_ISDIR(delta->host.mode) && S_ISDIR(delta->guest.mode))) {
		add_step(planner, STEP_REMOVE, delta->path)->expected = delta->host;
	}
	if (!puts)
		return;
	step = add_step(planner,
			delta_is_gits(delta) && delta->role != ROLE_OBJECT ? STEP_PUT_GITS
									   : STEP_PUT,
			delta->path);
	step->stage = stage_for(planner, delta);
	step->number = delta->index;
	step->model = model_of(delta->parent);
	if (gets_new_time(planner->review, delta))
		step->order = write_order_of(&delta->guest);
	if (overwrites)
		step->expected = delta->host;
	if (!delta->from || !is_taken(planner, delta->from))
		step->delta = delta;
}

static int plan_ref(struct planner *planner, const struct ref_update *update, size_t number)
{
	struct review *review = planner->review;
	scoped_free char *path = path_join(update->repository->path, update->name);
	struct step *step = add_step(planner, STEP_PUT_GITS, path);
	struct statx status;
	int err = walker_stat(&review->merged.walker, path, &status);

	step->stage = stage_for(planner, update->repository);
	step->number = number;
	step->expected = baseline_of(&status);
	step->text = update->value;
	step->model = model_of(update->repository);
	if (!refs_target(update->value))
		step->fallback = text_format("%s/refs/cordon/%s", update->repository->path,
					     review->sandbox->name);
	return err < 0 ? review_fail(review, err, "read", path) : 0;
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
	int err = plan_directory(planner, delta);

	if (err < 0 || delta->fate != FATE_APPLY)
		return err;
	plan_name(planner, delta);
	return check_way(planner->review, delta);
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
		err = plan_ref(planner, &git->updates[i], review->count + i);
	return err;
}

int plan_make(struct review *review, const struct git_plan *git, struct plan *out)
{
	scoped_free char *word = random_word();
	scoped_free char *stage_name = text_format(".cordon-apply-%s", word);
	scoped_free struct ground *grounds = must_have(calloc(review->count + 1, sizeof(*grounds)));
	struct planner planner = {review, out, grounds, stage_name, 0};

	out->saved = saved_directory(review->state_path, review->sandbox->name);

	int err = plan_all(&planner, git);

	out->in_bulk = out->count > MOST_SINGLE_SYNCS;
	return err;
}
