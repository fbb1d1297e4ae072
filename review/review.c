#include "review/review.h"

#include <string.h>

#include "base/path.h"
#include "layer/edit.h"
#include "layer/git_state.h"
#include "review/hard_links.h"
#include "state/catalog.h"
#include "state/denied.h"
#include "state/dotenv_note.h"

static int find_state(struct review *review)
{
	scoped_free char *parent = path_parent(review->sandbox->path);
	struct stat status;

	review->state_path = path_parent(parent);
	if (stat(review->state_path, &status) < 0)
		return last_error();
	review->merged.hidden = (struct file_id){status.st_dev, status.st_ino};
	return 0;
}

int review_open(struct sandbox *sandbox, struct problem *problem, struct review *out)
{
	*out = (struct review){
		.sandbox = sandbox,
		.problem = problem,
		.merged = {.sandbox_path = sandbox->path,
			   .walker = WALKER_NONE,
			   .had_dotenv = dotenv_note_exists(sandbox->directory),
			   .running = sandbox->running && !sandbox_is_paused(sandbox)},
	};

	int err = find_state(out);

	if (err == 0)
		err = deny_rules_load(sandbox->directory, &out->merged.deny_rules);
	out->damage.in_rules = err == -EBADMSG;
	if (err == 0 || out->damage.in_rules)
		err = damage_open_layer(sandbox, &out->merged.layer, &out->damage);
	if (err < 0)
		return catalog_explain(sandbox, err, problem);

	if (sandbox_is_paused(sandbox))
		out->merged.layer->last_id = sandbox->pause.first_id - 1;

	const char *recorded = out->merged.layer->target;

	if (recorded && sandbox->info.target && !text_equal(recorded, sandbox->info.target))
		return problem_set(
			problem, -EXDEV,
			"sandbox %s is damaged: its info has the target '%s', and its journal "
			"'%s'; name the right one with 'cordon retarget %s DIR'",
			sandbox->name, sandbox->info.target, recorded, sandbox->name);
	hard_links_complete(out);
	return 0;
}

void delta_free(struct delta *delta)
{
	merged_free(&delta->guest);
	merged_free(&delta->base);
	merged_free(&delta->arriving);
	merged_free(&delta->base_of_rest);
	free(delta->baseline);
	if (delta->lost_source)
		free(delta->lost_source->path);
	free(delta->lost_source);
	free(delta->own_reason);
	free(delta->namesake);
	free(delta->label);
	free(delta->path);
	free(delta);
}

static void forget_list(struct review *review)
{
	for_each_delta(delta, review)
		delta_free(delta);
	for (size_t i = 0; i < review->twins.capacity; i++)
		free(review->twins.slots[i].value);
	id_map_free(&review->twins);
	outside_free(&review->outside);
	review->count = review->bytes = review->specials = 0;
}

int review_compare_again(struct review *review)
{
	forget_list(review);
	return review_compare(review);
}

void review_close(struct review *review)
{
	if (!review->sandbox)
		return;
	forget_list(review);
	free(review->deltas);
	damage_free(&review->damage);
	walker_reset(&review->merged.walker);
	if (review->merged.layer)
		layer_abandon_edits(review->merged.layer);
	layer_close(&review->merged.layer);
	withheld_free(&review->merged);
	deny_rules_free(&review->merged.deny_rules);
	free(review->state_path);
	*review = (struct review){0};
}

int review_compare(struct review *review)
{
	int err = review_collect(review);

	if (err < 0)
		return err;
	review_classify(review);
	outside_collect(review);
	return 0;
}

int review_fail(struct review *review, int err, const char *verb, const char *path)
{
	if (err == -EBADMSG)
		return catalog_explain(review->sandbox, err, review->problem);
	return problem_set(review->problem, err, "cannot %s '%s': %s", verb, path, strerror(-err));
}

bool review_covers(const struct review *review, const char *path)
{
	const struct info *info = &review->sandbox->info;

	return (info->target && path_within(path, info->target)) ||
	       (info->repository && path_within(path, info->repository));
}

/* The order of the walk: `/` comes before any byte of a name. */
static int compare_paths(const char *left, const char *right)
{
	for (; *left && *left == *right; left++)
		right++;
	return (*left == '/' ? 1 : 2 * (unsigned char)*left) -
	       (*right == '/' ? 1 : 2 * (unsigned char)*right);
}

static int compare_with_delta(const void *path, const void *slot)
{
	return compare_paths(path, (*(struct delta *const *)slot)->path);
}

struct delta *delta_find(const struct review *review, const char *path)
{
	for (size_t top = 0; top < review->count; top = review->deltas[top]->end) {
		struct delta **found =
			bsearch(path, review->deltas + top, review->deltas[top]->end - top,
				sizeof(struct delta *), compare_with_delta);

		if (found)
			return *found;
	}
	return NULL;
}

const struct delta *delta_snapshot(const struct delta *delta)
{
	for (; delta->parent; delta = delta->parent) {
		const struct merged_file *above = &delta->parent->guest;

		if (above->node && above->node->state.has_git_snapshot &&
		    git_is_state_name(delta->name) && above->host &&
		    text_equal(above->host, delta->parent->path))
			return delta->parent;
	}
	return NULL;
}

const struct delta *delta_on_host_above(const struct delta *delta)
{
	do
		delta = delta->parent;
	while (!delta->host.mode);
	return delta;
}

void delta_follow_host(struct delta *delta)
{
	delta->fate = FATE_DROP;
	delta->held = NULL;
	for (struct delta *above = delta->parent; above && delta->host.mode && !above->guest.mode;
	     above = above->parent) {
		above->guest.mode = above->host.mode;
		above->differs = false;
	}
}

bool delta_is_implied(const struct delta *delta)
{
	return delta->end > delta->index + 1 && !(delta->host.mode && delta->guest.mode);
}

struct delta *delta_partner(const struct delta *delta)
{
	const struct delta *source = delta->host.mode ? delta : delta->from;
	struct delta *destination = source ? source->to : NULL;

	if (!destination || source->guest.mode || destination->host.mode ||
	    (delta != source && delta != destination))
		return NULL;
	return delta == source ? destination : delta->from;
}

bool delta_is_listed(const struct delta *delta)
{
	if (!delta->differs || delta_is_implied(delta))
		return false;

	const struct delta *partner = delta_partner(delta);

	return !partner || delta->guest.mode || delta_is_implied(partner);
}

bool delta_is_gits(const struct delta *delta)
{
	return delta->role != ROLE_NONE && delta->role != ROLE_OTHER && !delta->risk;
}

bool delta_is_withheld(const struct delta *delta)
{
	return delta->host.withheld || delta->guest.withheld;
}

char delta_status(const struct delta *delta)
{
	const struct delta *partner = delta_partner(delta);

	if (!delta->guest.mode)
		return 'D';
	if (partner && !delta->host.mode && !delta_is_implied(partner))
		return 'R';
	if (!delta->base.mode)
		return 'A';
	return (delta->base.mode ^ delta->guest.mode) & S_IFMT ? 'T' : 'M';
}

const struct delta *delta_source(const struct delta *delta)
{
	return delta_status(delta) == 'R' ? delta->from : delta;
}

struct merged_file delta_host_side(const struct delta *delta)
{
	return (struct merged_file){.mode = delta->host.mode,
				    .withheld = delta->host.withheld,
				    .size = delta->host.size,
				    .mtime = delta->host.mtime,
				    .host = delta->path};
}
