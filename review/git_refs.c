/* Which of the guest's refs reach the host. The host's packed-refs is never written. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "review/checkout.h"
#include "review/git_plan.h"

enum {
	MOST_RESCUES = 1000
};

void merger_note(struct merger *merger, const char *format, ...)
{
	const char *label = merger->repository->label;
	scoped_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		must_have(NULL);
	va_end(arguments);
	text_list_add(&merger->plan->notes, text_equal(label, ".git")
						    ? move_pointer(&text)
						    : text_format("in %s, %s", label, text));
}

void merger_refuse(struct merger *merger, const char *reason)
{
	merger->repository->refusal = reason;
	merger->repository->fate = FATE_APPLY;
}

bool merger_check_complete(struct merger *merger, const char *value)
{
	struct delta *repository = merger->repository;

	if (repository->refusal || refs_target(value) || objects_complete(merger->objects, value))
		return !repository->refusal;
	if (git_sides_lack_base(merger->sides)) {
		text_replace(&repository->own_reason,
			     git_sides_describe_loss(merger->sides, merger->review->sandbox->name,
						     repository->label));
		merger_refuse(merger, repository->own_reason);
	} else {
		merger_refuse(merger, "a ref in it leads to a Git object that is missing");
	}
	return false;
}

static void add_update(struct merger *merger, const char *name, const char *before,
		       const char *value)
{
	struct git_plan *plan = merger->plan;

	plan->updates =
		must_have(reallocarray(plan->updates, plan->count + 1, sizeof(struct ref_update)));
	plan->updates[plan->count++] =
		(struct ref_update){merger->repository, text_copy(name), text_copy(value),
				    text_copy_optional(before), .is_in_table = false};
}

static char *rescue_name(struct merger *merger)
{
	const char *sandbox = merger->review->sandbox->name;

	return ++merger->next_rescue == 1
		       ? text_format("refs/cordon/%s", sandbox)
		       : text_format("refs/cordon/%s-%u", sandbox, merger->next_rescue);
}

void merger_rescue(struct merger *merger, const char *what, const char *id)
{
	if (text_list_has(&merger->rescued, id) || !merger_check_complete(merger, id))
		return;
	text_list_add(&merger->rescued, text_copy(id));
	while (merger->next_rescue < MOST_RESCUES) {
		scoped_free char *name = rescue_name(merger);
		scoped_free char *before = refs_value(merger->host, name);

		if (before ? objects_contains(merger->objects, id, before)
			   : !refs_obstruct(merger->host, name)) {
			if (!same_or_none(before, id))
				add_update(merger, name, before, id);
			merger_note(
				merger,
				"%s stays as the host has it; the sandbox's commits arrive as %s",
				what, name);
			return;
		}
	}
	merger_refuse(merger, "no name is free for the sandbox's commits under refs/cordon/");
}

static int compare_with_name(const void *name, const void *slot)
{
	return strcmp(name, *(char *const *)slot);
}

static bool *updated_flag(const struct merger *merger, const char *name)
{
	char **found = merger->names.count == 0
			       ? NULL
			       : bsearch(name, merger->names.items, merger->names.count,
					 sizeof(char *), compare_with_name);

	return found ? &merger->updated[found - merger->names.items] : NULL;
}

bool merger_updates(const struct merger *merger, const char *name)
{
	const bool *updated = updated_flag(merger, name);

	return updated && *updated;
}

void merger_retract(struct merger *merger, const char *name)
{
	struct git_plan *plan = merger->plan;

	*updated_flag(merger, name) = false;
	for (struct ref_update *update = plan->updates; update < plan->updates + plan->count;
	     update++) {
		if (update->repository != merger->repository || !text_equal(update->name, name))
			continue;

		scoped_free char *own_name = update->name;
		scoped_free char *value = update->value;

		free(update->before);
		memmove(update, update + 1,
			(size_t)(plan->updates + --plan->count - update) * sizeof(*update));
		if (!refs_target(value))
			merger_rescue(merger, own_name, value);
		return;
	}
}

/* A guest's packed-refs can hold both `a` and `a/b`. Only the first of them is a ref. */
static bool lies_under_another(const struct merger *merger, const char *name)
{
	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
		scoped_free char *above = must_have(strndup(name, (size_t)(slash - name)));
		scoped_free char *value = refs_value(merger->guest, above);

		if (value)
			return true;
	}
	return false;
}

/* Git takes a short name for the first of these that exists; see gitrevisions(7). */
static bool would_shadow(const struct merger *merger, const char *name)
{
	static const char *const places[] = {"refs/", "refs/tags/", "refs/heads/", "refs/remotes/"};

	for (size_t own = 0; own < ARRAY_LENGTH(places); own++) {
		for (size_t later = own + 1;
		     later < ARRAY_LENGTH(places) && text_starts(name, places[own]); later++) {
			scoped_free char *other =
				text_format("%s%s", places[later], name + strlen(places[own]));
			scoped_free char *value = refs_value(merger->host, other);

			if (value)
				return true;
		}
	}
	return false;
}

/* Commits that the host has dropped from a branch must not come back with the guest's. */
static bool was_rewound(struct merger *merger, const char *before, const char *base)
{
	return base && objects_is_id(base) && !objects_contains(merger->objects, before, base);
}

static bool may_move(struct merger *merger, const char *name, const char *base, const char *before,
		     const char *after)
{
	if (!before)
		return !refs_obstruct(merger->host, name) && !lies_under_another(merger, name) &&
		       !would_shadow(merger, name);
	return !text_starts(name, "refs/tags/") &&
	       objects_contains(merger->objects, after, before) &&
	       !was_rewound(merger, before, base);
}

static bool is_guests_to_write(const char *name)
{
	return refs_is_name(name) && strcasecmp(name, "refs/cordon") != 0 &&
	       strncasecmp(name, "refs/cordon/", strlen("refs/cordon/")) != 0 &&
	       strncasecmp(name, "refs/replace/", strlen("refs/replace/")) != 0;
}

/* `undo` puts such a ref in the sandbox. */
static bool is_own_rescue(const struct merger *merger, const char *name)
{
	scoped_free char *first = text_format("refs/cordon/%s", merger->review->sandbox->name);

	return text_starts(name, first);
}

static void merge_ref(struct merger *merger, const char *name)
{
	scoped_free char *before = refs_value(merger->host, name);
	scoped_free char *after = refs_value(merger->guest, name);
	scoped_free char *base = refs_value(&merger->sides->refs[SIDE_BASE], name);

	if (same_or_none(before, after) || same_or_none(base, after))
		return;
	if (!after) {
		merger_note(merger, "%s stays, though the sandbox does not have it", name);
	} else if (!before && is_own_rescue(merger, name) && objects_is_id(after)) {
		merger_rescue(merger, "the branch", after);
	} else if (!is_guests_to_write(name) || !refs_is_value(after)) {
		merger_note(merger, "%s is left out: a sandbox cannot set such a ref", name);
	} else if (!merger_check_complete(merger, after)) {
		return;
	} else if (may_move(merger, name, base, before, after)) {
		add_update(merger, name, before, after);
		*updated_flag(merger, name) = true;
	} else if (refs_target(after) ||
		   (before && objects_contains(merger->objects, before, after))) {
		merger_note(merger, "%s stays as the host has it", name);
	} else {
		merger_rescue(merger, name, after);
	}
}

/* Where logs are files. Returns false if the joined one cannot arrive. */
static bool bring_stash_log(struct merger *merger)
{
	scoped_free char *path = path_join(merger->repository->path, STASH_LOG);
	struct delta *log = delta_find(merger->review, path);
	scoped_git_files files = {0};

	if (!log || log->fate != FATE_APPLY || log->role != ROLE_LOG || S_ISDIR(log->host.mode) ||
	    !S_ISDIR(delta_on_host_above(log)->host.mode))
		return false;
	return merger->plan->is_preview ||
	       (refs_render_log(STASH_REF, merger->stash.log, merger->objects->workspace, &files) ==
			0 &&
		git_plan_hold(merger, files.items[0].content, log) == 0);
}

/* The guest's new stashes go on top of the host's. Returns whether that has settled the ref. */
static bool merge_stash(struct merger *merger)
{
	const struct text_list *added = &merger->stash.added;
	const bool is_joined = stash_join(merger->sides, false, &merger->stash);
	scoped_free char *before = refs_value(merger->host, STASH_REF);

	if (is_joined && before && merger->stash.guest_has_dropped)
		merger_note(merger, "the host's stashes stay, though the sandbox has dropped some");
	if (added->count == 0)
		return is_joined;
	for (size_t i = 0; i < added->count; i++) {
		if (!merger_check_complete(merger, added->items[i]))
			return true;
	}
	merger->takes_stash =
		is_joined &&
		(before || may_move(merger, STASH_REF, NULL, NULL, merger->stash.top)) &&
		(merger->objects->format.has_reftable || bring_stash_log(merger));
	if (merger->takes_stash)
		add_update(merger, STASH_REF, before, merger->stash.top);
	for (size_t i = 0; i < added->count && !merger->takes_stash; i++)
		merger_rescue(merger, STASH_REF, added->items[i]);
	return merger->takes_stash;
}

static void list_packed(const struct refs *refs, struct text_list *names)
{
	for (size_t i = 0; i < refs->count; i++)
		text_list_add(names, text_copy(refs->packed[i].name));
}

static void list_changed_files(struct merger *merger)
{
	const struct delta *repository = merger->repository;

	for_each_delta_below(delta, merger->review, repository) {
		const char *name = path_relative(delta->path, repository->path);

		if (delta->repository != repository || delta->role != ROLE_REF || !delta->differs ||
		    delta->risk)
			continue;
		if (text_equal(name, "packed-refs")) {
			list_packed(merger->host, &merger->names);
			list_packed(merger->guest, &merger->names);
		} else if (S_ISREG(delta->host.mode) || S_ISREG(delta->guest.mode)) {
			text_list_add(&merger->names, text_copy(name));
		}
	}
}

static void list_candidates(struct merger *merger)
{
	if (merger->objects->format.has_reftable) {
		refs_list(&merger->sides->refs[SIDE_BASE], &merger->names);
		refs_list(merger->guest, &merger->names);
	} else {
		list_changed_files(merger);
	}
	names_sort_unique(&merger->names);
	merger->updated = must_have(calloc(merger->names.count + 1, sizeof(bool)));
}

void merger_merge_refs(struct merger *merger, const char *first)
{
	list_candidates(merger);
	if (first && !text_equal(first, STASH_REF) && updated_flag(merger, first))
		merge_ref(merger, first);
	for (size_t i = 0; i < merger->names.count && !merger->repository->refusal; i++) {
		if (incoming_is_late(&merger->plan->incoming))
			merger_refuse(merger, "it has more new refs than can be checked");
		else if (!same_or_none(merger->names.items[i], first) &&
			 !text_equal(merger->names.items[i], STASH_REF))
			merge_ref(merger, merger->names.items[i]);
	}
	if (!merger->repository->refusal && !merge_stash(merger) && updated_flag(merger, STASH_REF))
		merge_ref(merger, STASH_REF);
}

void merger_add_branch(struct merger *merger)
{
	const struct ref_update *branch = &merger->plan->branch;

	if (merger_check_complete(merger, branch->value))
		add_update(merger, branch->name, NULL, branch->value);
}
