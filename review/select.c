#include "review/select.h"

#include <string.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/path.h"
#include "review/checkout.h"

/* The path may exist only in the sandbox, so nothing in it is looked up. */
static char *walk_as_written(const char *start, const char *path)
{
	scoped_free char *names = text_copy(path);
	char *reached = text_copy(path[0] == '/' ? "/" : start);
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		path_advance(&reached, name);
	return reached;
}

int choice_add_path(struct choice *choice, struct review *review, const char *typed)
{
	const char *target = review->sandbox->info.target;
	scoped_free char *here = getcwd(NULL, 0);

	if (!target || !*typed)
		return problem_set(review->problem, -ENOENT, "sandbox %s has no change at '%s'",
				   review->sandbox->name, typed);

	scoped_free char *path =
		walk_as_written(here && path_within(here, target) ? here : target, typed);

	if (!path_within(path, target))
		return problem_set(review->problem, -EINVAL,
				   "'%s' lies outside '%s', the target of sandbox %s", typed,
				   target, review->sandbox->name);
	text_list_add(&choice->paths,
		      text_copy(text_equal(path, target) ? "." : path_relative(path, target)));
	return 0;
}

static bool lies_at(const char *label, const char *top)
{
	return text_equal(top, ".") || path_within(label, top);
}

bool choice_names_label(const struct choice *choice, const char *label)
{
	for (size_t i = 0; i < choice->paths.count; i++) {
		if (lies_at(label, choice->paths.items[i]))
			return true;
	}
	return choice->paths.count == 0;
}

bool choice_names(const struct choice *choice, const struct delta *delta)
{
	return choice_names_label(choice, delta->label);
}

static bool has_change_at(const struct review *review, const char *label)
{
	for_each_delta(delta, review) {
		if (delta->differs && lies_at(delta->label, label))
			return true;
	}
	return text_equal(label, ".");
}

int choice_check(const struct choice *choice, struct review *review)
{
	for (size_t i = 0; i < choice->paths.count; i++) {
		const char *label = choice->paths.items[i];

		if (!has_change_at(review, label) &&
		    !(choice->names_other_change && choice->names_other_change(choice, label)))
			return problem_set(review->problem, -ENOENT,
					   "sandbox %s has no change at '%s'; see 'cordon diff %s "
					   "--name-status'",
					   review->sandbox->name, label, review->sandbox->name);
	}
	return 0;
}

static bool is_named_itself(const struct choice *choice, const struct delta *delta)
{
	for (size_t i = 0; i < choice->paths.count; i++) {
		const char *path = choice->paths.items[i];

		if (lies_at(delta->label, path) && path_below(path, delta->bookkeeping->label))
			return true;
	}
	return false;
}

static bool has_wildcard(const char *pattern)
{
	for (; *pattern; pattern += pattern[0] == '\\' && pattern[1] ? 2 : 1) {
		if (strchr("*?[", *pattern))
			return true;
	}
	return false;
}

static struct globs literal_globs(const struct text_list *patterns)
{
	struct globs globs = {0};

	for (size_t i = 0; patterns && i < patterns->count; i++) {
		if (!has_wildcard(patterns->items[i]))
			globs_add(&globs, patterns->items[i]);
	}
	return globs;
}

/*
 * `diff` folds bookkeeping, so `--allow-risky .claude` must not bring it in unseen along with what
 * was shown. It takes its own name, or --include-ignored as well.
 */
static bool wants_bookkeeping(const struct choice *choice, const struct globs *literals,
			      const struct delta *delta)
{
	const struct delta *keeper = delta->bookkeeping;

	return is_named_itself(choice, delta) || (delta->is_allowed && choice->include_ignored) ||
	       (globs_cover(literals, delta->label, S_ISDIR(delta->guest.mode)) &&
		(keeper == delta || !globs_cover(literals, keeper->label, true)));
}

static void choose(struct review *review, const struct choice *choice)
{
	scoped_globs excludes = globs_of_options(&choice->excludes);
	scoped_globs allowed =
		choice->allowed ? globs_of_options(choice->allowed) : (struct globs){0};
	scoped_globs literals = literal_globs(choice->allowed);

	for_each_delta(delta, review) {
		bool is_directory = S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode);

		delta->is_named =
			delta->is_doubtful &&
			(text_list_has(&choice->paths, delta->label) || delta->parent->is_named);
		delta->is_allowed = globs_cover(&allowed, delta->label, is_directory);

		const bool is_wanted = delta->bookkeeping
					       ? wants_bookkeeping(choice, &literals, delta)
					       : !delta->ignored || choice->include_ignored;

		delta->excluded =
			globs_cover(&excludes, delta->label, is_directory) ||
			(delta->is_doubtful && !delta->is_named) ||
			(is_wanted && choice->declines && choice->declines(choice->self, delta));
		if (delta->differs && !delta->excluded && choice_names(choice, delta) && is_wanted)
			delta->fate = FATE_APPLY;
	}
}

static void join_renames(struct review *review)
{
	for_each_delta(delta, review) {
		struct delta *partner = delta_partner(delta);

		if (!partner || delta_is_implied(delta) || delta_is_implied(partner))
			continue;
		delta->excluded |= partner->excluded;
		if (delta->excluded)
			delta->fate = FATE_KEEP;
		else if (partner->fate == FATE_APPLY)
			delta->fate = FATE_APPLY;
	}
}

/* Refs need their objects, and the index its HEAD: Git's own files go together or not at all. */
static void join_repository(struct review *review, const struct delta *repository)
{
	bool chosen = false;
	bool excluded = false;

	for_each_delta_below(delta, review, repository) {
		if (delta->differs && delta_is_gits(delta)) {
			chosen |= delta->fate == FATE_APPLY;
			excluded |= delta->excluded;
		}
	}
	for_each_delta_below(delta, review, repository) {
		if (delta->differs && delta_is_gits(delta))
			delta->fate = chosen && !excluded ? FATE_APPLY : FATE_KEEP;
	}
}

/* A file in a directory's place takes all in it away, and is refused if some must stay. */
static void clear_the_way(struct review *review, const struct choice *choice,
			  const struct delta *directory)
{
	for_each_delta_below(delta, review, directory) {
		if (!delta->excluded && (!delta->ignored || choice->include_ignored))
			delta->fate = FATE_APPLY;
	}
}

static void follow_children(struct review *review, struct delta *directory)
{
	bool some_applied = false;
	bool some_kept = false;

	for (size_t i = directory->index + 1; i < directory->end; i = review->deltas[i]->end) {
		some_applied |= review->deltas[i]->fate == FATE_APPLY;
		some_kept |= review->deltas[i]->fate == FATE_KEEP;
	}
	if (!directory->guest.mode) {
		directory->fate = some_kept || directory->excluded ? FATE_KEEP : FATE_APPLY;
	} else if (!S_ISDIR(directory->guest.mode)) {
		if (some_kept && directory->fate == FATE_APPLY)
			directory->refusal =
				"it replaces a directory that is not all to be removed";
	} else if (!S_ISDIR(directory->host.mode) && (some_applied || !directory->host.mode)) {
		directory->fate = some_applied ? FATE_APPLY : FATE_KEEP;
	}
}

/* The host's file goes, and what the guest moved it to stays in the sandbox. */
static void check_lone_source(struct delta *source)
{
	if (source->to->guest.withheld)
		source->refusal = "the sandbox moved it unread to a path that is left out";
	if (source->host_changed && !source->conflict && !delta_is_gits(source))
		source->conflict = "changed on the host";
}

void select_deltas(struct review *review, const struct choice *choice)
{
	choose(review, choice);
	for_each_delta(delta, review) {
		if (delta->fate == FATE_APPLY && delta->guest.mode && !S_ISDIR(delta->guest.mode))
			clear_the_way(review, choice, delta);
	}
	join_renames(review);
	for_each_delta(delta, review) {
		if (delta->repository == delta && !(delta->parent && delta->parent->repository))
			join_repository(review, delta);
	}
	for (size_t i = review->count; i-- > 0;) {
		struct delta *delta = review->deltas[i];

		if (delta->end > i + 1)
			follow_children(review, delta);
		if (delta->fate == FATE_APPLY && delta->to && delta->to->fate == FATE_KEEP)
			check_lone_source(delta);
	}
}
