#include "launcher/run/shown_paths.h"

#include <string.h>

#include "base/scoped.h"
#include "launcher/run/reader_thread.h"
#include "launcher/setup/claim.h"
#include "protocol/granted.h"
#include "state/denied.h"

enum {
	MOST_PATHS = 256
};

struct shown_paths {
	const struct policy *policy;
	struct setup *setup;
	struct services *services;
	struct text_list paths; /* with links resolved; the last may still be on order */
	struct reader_thread *reader;
	struct reader_thread *next_reader; /* while the supervisor has not answered */
	size_t former_count;		   /* of the layout's parts, before that order */
};

struct shown_paths *shown_paths_new(const struct policy *policy, struct setup *setup,
				    struct services *services)
{
	struct shown_paths *shown = must_have(malloc(sizeof(*shown)));

	*shown = (struct shown_paths){.policy = policy, .setup = setup, .services = services};
	return shown;
}

static int add_parts(struct shown_paths *shown, const char *path, struct problem *problem)
{
	struct resolved_policy *resolved = &shown->setup->resolved;

	shown->former_count = resolved->layout.count;
	services_hold_layout(shown->services);

	const int err =
		layout_widen(&resolved->layout, shown->policy, resolved->state.path, path, problem);

	services_release_layout(shown->services);
	return err;
}

static void take_back(struct shown_paths *shown)
{
	reader_thread_stop(&shown->next_reader);
	text_replace(&shown->paths.items[--shown->paths.count], NULL);
	services_hold_layout(shown->services);
	layout_truncate(&shown->setup->resolved.layout, shown->former_count);
	services_release_layout(shown->services);
}

static int seal_view(const struct shown_paths *shown, struct host_fd *out)
{
	const struct layout *layout = &shown->setup->resolved.layout;

	return view_seal(&(struct view){.parts = layout->parts + shown->former_count,
					.count = layout->count - shown->former_count,
					.deny_rules = layout->deny_rules},
			 out);
}

static int send_order(struct shown_paths *shown, struct host_fd supervisor)
{
	const struct setup *setup = shown->setup;
	scoped_passed_fds fds = {{HOST_FD_NONE, HOST_FD_NONE}, SHOW_FD_COUNT};
	int err = deny_rules_save(&setup->resolved.layout.deny_rules, setup->sandbox.directory);

	if (err == 0)
		err = seal_view(shown, &fds.items[SHOW_VIEW_FD]);
	if (err == 0)
		err = reader_thread_start(&shown->paths, &fds.items[SHOW_SOCKET_FD],
					  &shown->next_reader);
	return err < 0 ? err
		       : supervisor_order(supervisor, (struct supervisor_order){.kind = ORDER_SHOW},
					  &fds);
}

static int explain(int err, const char *path, struct problem *problem)
{
	if (err == -EEXIST || err == -ENOTDIR)
		return problem_set(
			problem, err,
			"cannot show '%s' now: the sandbox has files or changes of its own "
			"there, or on the way there; remove or undo them, or start it again with "
			"that option",
			path);
	if (err == -EAGAIN)
		return problem_set(problem, err, "the sandbox is too busy to show '%s'; try again",
				   path);
	return problem_set(problem, err,
			   "cannot show '%s': %s; start the sandbox again with that option", path,
			   strerror(-err));
}

int shown_paths_begin(struct shown_paths *shown, struct host_fd supervisor, const char *path,
		      struct problem *problem)
{
	scoped_resolution resolution = {0};

	if (shown->next_reader)
		return explain(-EAGAIN, path, problem);
	if (shown->paths.count == MOST_PATHS)
		return problem_set(
			problem, -E2BIG,
			"the sandbox has been shown %d paths already; start it again with "
			"wider ones",
			MOST_PATHS);

	int err = add_parts(shown, path, problem);

	if (err < 0 || shown->setup->resolved.layout.count == shown->former_count)
		return err;
	path_resolve(path, &resolution);
	text_list_add(&shown->paths, move_pointer(&resolution.end));
	err = send_order(shown, supervisor);
	if (err == 0)
		return 1;
	take_back(shown);
	return explain(err, path, problem);
}

const char *shown_paths_end(struct shown_paths *shown, int code, struct problem *problem)
{
	if (!shown->next_reader)
		return NULL;

	const char *path = shown->paths.items[shown->paths.count - 1];

	if (code != 0) {
		explain(-code, path, problem);
		take_back(shown);
		return NULL;
	}
	reader_thread_stop(&shown->reader);
	shown->reader = move_pointer(&shown->next_reader);

	const int err =
		claim_note_shown(&shown->setup->sandbox, &shown->setup->resolved.layout, path);

	if (err < 0)
		problem_set(
			problem, err,
			"'%s' is shown, but that cannot be noted in '%s': %s; make room there, or "
			"review may overlook changes below it",
			path, shown->setup->sandbox.path, strerror(-err));
	return path;
}

void shown_paths_free(struct shown_paths **owner)
{
	scoped_free struct shown_paths *shown = move_pointer(owner);

	reader_thread_stop(&shown->reader);
	reader_thread_stop(&shown->next_reader);
	text_list_free(&shown->paths);
}
