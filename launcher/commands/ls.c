/* `cordon ls`. */
#include <string.h>

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/size.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/table.h"
#include "state/branch.h"
#include "state/catalog.h"
#include "state/checkpoint.h"
#include "state/choose.h"
#include "state/damage.h"
#include "state/home.h"
#include "state/review_client.h"
#include "state/zones.h"

struct ls_options {
	bool json;
	bool homes;
};

struct listing {
	struct table table;
	json_t *items;
	size_t only_ignored; /* sandboxes that `discard --only-ignored` would remove */
};

/* Returns -ENOENT if it has gone meanwhile. */
static int examine(const struct state *state, const char *name, struct sandbox *sandbox,
		   json_t **changes)
{
	struct problem problem = {0};
	int err = catalog_open(state, name, CATALOG_LOOK, sandbox, &problem);

	if (err < 0 && err != -ENOENT)
		say("%s", problem.text);
	if (err == 0 && !state->is_read_only && review_was_interrupted(sandbox) &&
	    sandbox_lock(sandbox, true) == 0) {
		err = review_recover(sandbox);
		sandbox_unlock(sandbox);
	}
	if (err < 0 || sandbox->transient ||
	    (!sandbox->info.target && !zones_suggest_work(sandbox) && !damage_is_in(sandbox)))
		return err;
	*changes = review_summary(sandbox);
	return 0;
}

/* What its checkpoints take counts as its own. */
static struct branch_sizes measure(const struct sandbox *sandbox)
{
	struct branch_sizes sizes = branch_measure(sandbox->directory);

	sizes.own += checkpoints_measure(sandbox);
	return sizes;
}

static char *describe_sizes(struct branch_sizes sizes)
{
	scoped_free char *own = size_round(sizes.own);
	scoped_free char *shared = size_round(sizes.shared);

	return sizes.shared ? text_format("%s + %s shared", own, shared) : move_pointer(&own);
}

static json_t *json_of_sandbox(const struct sandbox *sandbox, const char *status, json_t *changes,
			       struct branch_sizes sizes)
{
	const struct info *info = &sandbox->info;

	return json_pack(
		"{s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:O?, s:o, s:o, s:I, s:I, s:I}",
		"name", json_of_text(sandbox->name), "state", status, "named", info->named,
		"target", json_of_text(info->target), "repository", json_of_text(info->repository),
		"home", json_of_text(info->home), "command", json_of_text(info->command), "created",
		json_of_time(info->created), "last_used", json_of_time(sandbox_last_used(sandbox)),
		"changes", changes, "path", json_of_text(sandbox->path), "origin",
		json_of_identifier(info->origin), "checkpoints",
		(json_int_t)checkpoints_count(sandbox), "size", (json_int_t)sizes.own,
		"shared_size", (json_int_t)sizes.shared);
}

static void add_notes(struct listing *listing, const struct sandbox *sandbox, const json_t *changes)
{
	if (summary_count(changes, "damaged") > 0)
		text_list_add(
			&listing->table.notes,
			text_format("sandbox %s is damaged; 'cordon diff %s' names what is lost, "
				    "and shows the rest",
				    sandbox->name, sandbox->name));
	listing->only_ignored += changes && summary_is_only_ignored(changes) &&
				 !choose_is_wanted(sandbox) && !sandbox->running;
	if (summary_count(changes, "outside") > 0)
		text_list_add(&listing->table.notes,
			      review_advise_on_outside(sandbox,
						       (size_t)summary_count(changes, "outside")));
}

static void list_sandbox(const struct state *state, const char *name, struct listing *listing)
{
	scoped_sandbox sandbox = SANDBOX_NONE;
	json_auto_t *changes = NULL;
	int err = examine(state, name, &sandbox, &changes);

	if (err == -ENOENT)
		return;

	const struct info *info = &sandbox.info;
	const bool has_damage = summary_count(changes, "damaged") > 0;
	const char *at_rest = err < 0 ? "unreadable" : has_damage ? "damaged" : "kept";
	const char *status = sandbox.running ? "running" : at_rest;
	const struct branch_sizes sizes = measure(&sandbox);
	scoped_free char *age = table_describe_age(sandbox_last_used(&sandbox));
	scoped_free char *counts = changes ? summary_describe(changes) : text_copy("-");
	scoped_free char *size = describe_sizes(sizes);

	table_add_row(&listing->table,
		      (const char *[]){name, status, sandbox.running ? "now" : age, counts, size,
				       info->origin ?: "-", info->target ?: "-",
				       info->command ?: "-", NULL});
	json_array_append_new(listing->items, json_of_sandbox(&sandbox, status, changes, sizes));
	add_notes(listing, &sandbox, changes);
}

static void list_home(const struct state *state, const char *name, struct listing *listing)
{
	scoped_free char *path = home_path(state, name);
	bool in_use = home_in_use(state, name);

	table_add_row(&listing->table, (const char *[]){name, in_use ? "yes" : "no", path, NULL});
	json_array_append_new(listing->items,
			      json_pack("{s:o, s:b, s:o}", "name", json_of_text(name), "in_use",
					in_use, "path", json_of_text(path)));
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void list_all(const struct state *state, const struct ls_options *options)
{
	scoped_list names = {0};
	struct listing listing = {.items = json_array()};

	if (options->homes) {
		state_list(state, STATE_HOMES, &names);
		table_add_row(&listing.table, (const char *[]){"NAME", "IN USE", "PATH", NULL});
	} else {
		catalog_list(state, &names);
		table_add_row(&listing.table,
			      (const char *[]){"NAME", "STATE", "USED", "CHANGES", "SIZE", "ORIGIN",
					       "TARGET", "COMMAND", NULL});
	}
	if (names.count > 0)
		qsort(names.items, names.count, sizeof(char *), compare_names);
	for (size_t i = 0; i < names.count; i++)
		(options->homes ? list_home : list_sandbox)(state, names.items[i], &listing);
	if (listing.only_ignored > 1)
		text_list_add(
			&listing.table.notes,
			text_format(
				"%zu sandboxes hold only ignored files; '" DISCARD_IGNORED_COMMAND
				" --all' removes them",
				listing.only_ignored));
	if (options->json)
		json_print(json_incref(listing.items));
	else
		table_print(&listing.table);
	json_decref(listing.items);
	table_free(&listing.table);
}

static int ls_main(char **argv)
{
	struct ls_options options = {0};
	struct problem problem = {0};
	scoped_state state = STATE_NONE;
	int status = 0;

	if (!command_parse(&ls_command, argv, &options, &status))
		return status;
	if (catalog_open_state(&state, &problem) < 0) {
		say("%s", problem.text);
		return STATUS_FAILED;
	}
	list_all(&state, &options);
	return 0;
}

static const struct setting ls_settings[] = {
	{"json", 0, SETTING_FLAG, offsetof(struct ls_options, json), NULL, "print JSON"},
	{"homes", 0, SETTING_FLAG, offsetof(struct ls_options, homes), NULL,
	 "list the homes of --home instead"},
	{0},
};

const struct command ls_command = {
	.name = "ls",
	.summary = "list the running and kept sandboxes",
	.main = ls_main,
	.usage = "[--json] [--homes]",
	.description =
		"Lists the running and kept sandboxes of every project, with their changes,\ntheir "
		"sizes, and the sandboxes that they were forked or started from.",
	.settings = ls_settings,
};
