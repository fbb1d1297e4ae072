/* `cordon undo`. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/path.h"
#include "cli/json.h"
#include "cli/say.h"
#include "layer/edit.h"
#include "layer/save.h"
#include "review/git_dir.h"
#include "review/index.h"
#include "review/monitor.h"
#include "review/request.h"
#include "review/tally.h"
#include "review/undo_head.h"
#include "review/undo_layer.h"
#include "review/undo_merge.h"
#include "review/undo_sandbox.h"
#include "review/writer_client.h"
#include "state/undo_history.h"

enum {
	MOST_PATHS_LISTED = 100
};

struct undo_options {
	bool list;
	bool json;
};

static const struct setting settings[] = {
	{"list", 0, SETTING_FLAG, offsetof(struct undo_options, list), NULL,
	 "list the applies that can be taken back, the latest first"},
	{"json", 0, SETTING_FLAG, offsetof(struct undo_options, json), NULL, "report as JSON"},
	{0},
};

/* Starts zeroed. */
struct undo {
	char *directory; /* the current one */
	char *entry;
	struct plan applied;
	bool has_new_sandbox;
	struct text_list edited; /* labels, each followed by the reason */
	char *saved;
};

static void undo_free(struct undo *undo)
{
	free(undo->directory);
	free(undo->entry);
	plan_free(&undo->applied);
	text_list_free(&undo->edited);
	free(undo->saved);
}

/* The latest comes first. Of nested projects, the innermost counts. */
static void list_entries(const struct state *state, const char *directory, struct text_list *out)
{
	scoped_list all = {0};
	size_t deepest = 0;

	undo_history_list(state->path, &all);
	for (size_t i = 0; i < all.count; i++) {
		scoped_plan plan = {0};

		if (undo_history_read(all.items[i], &plan) < 0 ||
		    !path_within(directory, plan.target) || strlen(plan.target) < deepest)
			continue;
		if (strlen(plan.target) > deepest)
			text_list_free(out);
		deepest = strlen(plan.target);
		text_list_add(out, text_copy(all.items[i]));
	}
}

/* The caller frees it. NULL if there is none. */
static char *latest_entry(const struct state *state, const char *directory)
{
	scoped_list entries = {0};

	list_entries(state, directory, &entries);
	return entries.count > 0 ? text_copy(entries.items[0]) : NULL;
}

static time_t time_of_entry(const char *entry)
{
	return (time_t)(undo_name_parse(entry).time / 1000000000);
}

static const char *summary_of(const struct plan *applied)
{
	return applied->summary ? applied->summary : "";
}

static json_t *json_of_entry(const char *entry, const struct plan *applied, const char *sandbox)
{
	return json_pack("{s:I, s:o, s:o, s:o}", "time", (json_int_t)time_of_entry(entry),
			 "sandbox", json_of_identifier(sandbox), "target",
			 json_of_identifier(applied->target), "summary",
			 json_of_text(summary_of(applied)));
}

static void print_entry(const char *entry, const struct plan *applied)
{
	scoped_free char *summary = escape_text(summary_of(applied));
	const time_t time = time_of_entry(entry);
	char date[32] = "";
	struct tm local;

	if (localtime_r(&time, &local))
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S", &local);
	printf("%s  %s  %s\n", date, applied->sandbox, summary);
}

static int list(const struct state *state, const char *directory, bool as_json)
{
	json_t *array = as_json ? json_array() : NULL;
	scoped_list entries = {0};

	list_entries(state, directory, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		scoped_plan applied = {0};

		if (undo_history_read(entries.items[i], &applied) < 0)
			continue;
		if (as_json)
			json_array_append_new(
				array, json_of_entry(entries.items[i], &applied, applied.sandbox));
		else
			print_entry(entries.items[i], &applied);
	}
	if (as_json)
		json_print(array);
	else if (entries.count == 0)
		say("this directory has no apply to take back");
	return 0;
}

/* Returns 1 if another command has changed the history while this one waited for its turn. */
static int take_latest(struct request *request, struct undo *undo)
{
	text_replace(&undo->entry, latest_entry(&request->state, undo->directory));
	plan_free(&undo->applied);
	if (!undo->entry)
		return problem_set(&request->problem, -ENOENT,
				   "this directory has no apply to take back");
	if (undo_history_read(undo->entry, &undo->applied) < 0)
		return 1;

	int err = undo_sandbox_open(&request->state, undo->entry, &undo->applied, &request->sandbox,
				    &undo->has_new_sandbox, &request->problem);

	if (err == 0)
		err = writer_start(&request->sandbox, WRITE_PROJECT, &request->problem);
	if (err < 0)
		return err;

	scoped_free char *latest = latest_entry(&request->state, undo->directory);

	if (latest && text_equal(latest, undo->entry))
		return 0;
	writer_stop();
	sandbox_close(&request->sandbox);
	return 1;
}

/* A command that was killed has only been run again, and must not take back a second apply. */
static bool completes_an_undo(struct request *request, const char *directory)
{
	scoped_free char *before = latest_entry(&request->state, directory);

	if (!request_recover_others(request, directory) || !before)
		return false;

	scoped_free char *after = latest_entry(&request->state, directory);

	return !after || strcmp(after, before) < 0;
}

static bool is_only_refreshed(struct review *review, const struct undo *undo,
			      const struct step *step)
{
	scoped_free char *directory = path_parent(step->path);
	const struct delta git_dir = {.path = directory, .guest = git_dir_on_host(directory)};
	scoped_merged_file arrived = {
		.mode = S_IFREG,
		.size = step->arrived.size,
		.host = undo_history_find(undo->entry, &undo->applied, step, VERSION_NEW)};
	scoped_merged_file now = {0};

	return arrived.host &&
	       merged_child(&review->merged, &git_dir.guest, basename(step->path), &now) == 0 &&
	       S_ISREG(now.mode) &&
	       index_files_equivalent(&review->merged, &git_dir, &arrived, &now);
}

static void check_heads(struct review *review, struct undo *undo)
{
	const char *target = undo->applied.target;

	for_each_step(step, &undo->applied) {
		if (!undo_head_has_moved(review, &undo->applied, step))
			continue;

		scoped_free char *head = path_join(step->git_dir, "HEAD");

		text_list_add(
			&undo->edited,
			text_copy(path_below(head, target) ? path_relative(head, target) : head));
		text_list_add(&undo->edited, text_copy("moved since the apply"));
	}
}

static int take_back(struct review *review, struct undo *undo)
{
	scoped_list refreshed = {0};
	scoped_plan plan = {0};

	for_each_step(step, &undo->applied) {
		if (step->role == ROLE_INDEX && is_only_refreshed(review, undo, step))
			text_list_add(&refreshed, text_copy(step->path));
	}

	int err = writer_prepare_undo(review, &refreshed, &undo->edited, &plan);

	check_heads(review, undo);
	if (err < 0 || undo->edited.count > 0)
		return err < 0 ? err : STATUS_STOPPED;
	err = undo_layer_build(review, &undo->applied, &plan);
	if (err == 0)
		err = undo_merges(review, &undo->applied);
	if (err < 0) {
		layer_abandon_edits(review->merged.layer);
		return review_fail(review, err, "write in", review->sandbox->path);
	}
	err = writer_commit(review, &undo->saved);
	if (err == 0)
		layer_tidy(review->merged.layer);
	if (err != -EAGAIN)
		return err;
	say("conflict: %s", review->problem->text);
	return STATUS_STOPPED;
}

static void say_edited(const struct text_list *edited)
{
	const size_t count = edited->count / 2;

	for (size_t i = 0; i < count && i < MOST_PATHS_LISTED; i++)
		say("conflict: %s: %s", edited->items[2 * i], edited->items[2 * i + 1]);
	if (count > 0)
		say("nothing was taken back, since that would lose later work at %zu path%s%s; put "
		    "that aside, and try again",
		    count, plural(count),
		    count > MOST_PATHS_LISTED ? " (the first 100 are listed)" : "");
}

static void print_json(const struct undo *undo, const char *sandbox, bool is_undone)
{
	json_t *report = json_of_entry(undo->entry, &undo->applied, sandbox);
	json_t *conflicts = json_array();

	for (size_t i = 0; i + 1 < undo->edited.count; i += 2)
		json_array_append_new(conflicts, json_pack("{s:o, s:s}", "path",
							   json_of_text(undo->edited.items[i]),
							   "reason", undo->edited.items[i + 1]));
	json_object_update_new(report, json_pack("{s:i, s:b, s:o, s:o}", "version", 1, "undone",
						 is_undone, "conflicts", conflicts, "saved",
						 json_of_identifier(undo->saved)));
	json_print(report);
}

static int remove_sandbox(void *sandbox, UNUSED char *const *words)
{
	return sandbox_remove(sandbox);
}

static int undo_latest(struct request *request, struct undo *undo, bool as_json)
{
	struct sandbox *sandbox = &request->sandbox;
	int result;

	while ((result = take_latest(request, undo)) > 0)
		continue;
	if (result < 0)
		return result;
	if (undo->has_new_sandbox)
		monitor_offer(remove_sandbox, sandbox);
	request->grant.applies = true;
	request->grant.undoes = text_copy(undo->entry);
	result = request_confine(request, WRITE_PROJECT);
	if (result == 0)
		result = take_back(&request->review, undo);
	if (result < 0)
		return result;
	say_edited(&undo->edited);
	if (result == 0)
		say("took back an apply: %s; it is in sandbox %s again", summary_of(&undo->applied),
		    sandbox->name);
	else if (undo->has_new_sandbox)
		monitor_ask(remove_sandbox, sandbox, NULL);
	if (as_json)
		print_json(undo, sandbox->name, result == 0);
	return result;
}

static int run(struct request *request, const struct undo_options *options)
{
	__attribute__((cleanup(undo_free))) struct undo undo = {.directory = getcwd(NULL, 0)};

	if (request->operands.count > 0)
		return problem_set(&request->problem, -EINVAL,
				   "undo takes no operand; it takes back the latest apply to the "
				   "current directory");
	if (!undo.directory)
		return problem_set(&request->problem, last_error(),
				   "cannot find the current directory: %s", strerror(errno));

	const int err = catalog_open_state(&request->state, &request->problem);

	if (err < 0)
		return err;
	if (completes_an_undo(request, undo.directory) && !options->list) {
		if (options->json)
			json_print(json_pack("{s:i, s:b}", "version", 1, "undone", true));
		return 0;
	}
	return options->list ? list(&request->state, undo.directory, options->json)
			     : undo_latest(request, &undo, options->json);
}

static int undo_main(char **argv)
{
	scoped_request request = REQUEST_NONE;
	struct undo_options options = {0};
	const int result = request_parse(&request, &undo_command, argv, &options);

	return request_finish(&request, result == 0  ? run(&request, &options)
					: result < 0 ? result
						     : 0);
}

const struct command undo_command = {
	.name = "undo",
	.main = undo_main,
	.usage = "[--list] [--json]",
	.description =
		"Takes back the latest apply to the current directory, and puts its changes in a "
		"sandbox again.\n"
		"If one of its files has been edited since, changes nothing and exits with 1.",
	.settings = settings,
};
