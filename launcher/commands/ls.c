/* `cordon ls`. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "state/catalog.h"
#include "state/choose.h"
#include "state/damage.h"
#include "state/home.h"
#include "state/review_client.h"
#include "state/zones.h"

struct ls_options {
	bool json;
	bool homes;
};

enum {
	MOST_COLUMNS = 6
};

/* The cells, row after row. */
struct table {
	size_t columns;
	struct text_list cells;
	struct text_list notes; /* for standard error, after the table */
	size_t only_ignored;	/* sandboxes that `discard --only-ignored` would remove */
};

static void add_row(struct table *table, const char *const *cells)
{
	for (table->columns = 0; cells[table->columns]; table->columns++)
		text_list_add(&table->cells, escape_text(cells[table->columns]));
}

/* A heading alone is left out. */
static void print_table(const struct table *table)
{
	size_t widths[MOST_COLUMNS] = {0};

	if (table->cells.count <= table->columns || table->columns == 0)
		return;
	for (size_t i = 0; i < table->cells.count; i++)
		widths[i % table->columns] =
			MAX(widths[i % table->columns], strlen(table->cells.items[i]));
	for (size_t i = 0; i < table->cells.count; i++) {
		if ((i + 1) % table->columns == 0)
			printf("%s\n", table->cells.items[i]);
		else
			printf("%-*s  ", (int)widths[i % table->columns], table->cells.items[i]);
	}
	fflush(stdout);
	for (size_t i = 0; i < table->notes.count; i++)
		say("%s", table->notes.items[i]);
}

static json_t *json_of_time(time_t time)
{
	char text[sizeof("1970-01-01T00:00:00Z")];
	struct tm parts;

	if (time <= 0 || !gmtime_r(&time, &parts) ||
	    !strftime(text, sizeof(text), "%FT%TZ", &parts))
		return json_null();
	return json_string(text);
}

static char *describe_age(time_t then)
{
	long long minutes = (time(NULL) - then) / 60;

	if (minutes < 1)
		return text_copy("now");
	if (minutes < 60)
		return text_format("%lldm ago", minutes);
	if (minutes < 48 * 60)
		return text_format("%lldh ago", minutes / 60);
	return text_format("%lldd ago", minutes / (24 * 60));
}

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

static json_t *json_of_sandbox(const struct sandbox *sandbox, const char *status, json_t *changes)
{
	const struct info *info = &sandbox->info;

	return json_pack(
		"{s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:O?, s:o}", "name",
		json_of_text(sandbox->name), "state", status, "named", info->named, "target",
		json_of_text(info->target), "repository", json_of_text(info->repository), "home",
		json_of_text(info->home), "command", json_of_text(info->command), "created",
		json_of_time(info->created), "last_used", json_of_time(sandbox_last_used(sandbox)),
		"changes", changes, "path", json_of_text(sandbox->path));
}

static void list_sandbox(const struct state *state, const char *name, struct table *table,
			 json_t *list)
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
	scoped_free char *age = describe_age(sandbox_last_used(&sandbox));
	scoped_free char *counts = changes ? summary_describe(changes) : text_copy("-");

	add_row(table, (const char *[]){name, status, sandbox.running ? "now" : age, counts,
					info->target ? info->target : "-",
					info->command ? info->command : "-", NULL});
	json_array_append_new(list, json_of_sandbox(&sandbox, status, changes));
	if (has_damage)
		text_list_add(&table->notes, text_format("sandbox %s is damaged; 'cordon diff %s' "
							 "names what is lost, and shows the rest",
							 name, name));
	table->only_ignored +=
		changes && summary_is_only_ignored(changes) && !info->named && !sandbox.running;
	if (summary_count(changes, "outside") > 0)
		text_list_add(&table->notes,
			      review_advise_on_outside(&sandbox,
						       (size_t)summary_count(changes, "outside")));
}

static void list_home(const struct state *state, const char *name, struct table *table,
		      json_t *list)
{
	scoped_free char *path = home_path(state, name);
	bool in_use = home_in_use(state, name);

	add_row(table, (const char *[]){name, in_use ? "yes" : "no", path, NULL});
	json_array_append_new(list, json_pack("{s:o, s:b, s:o}", "name", json_of_text(name),
					      "in_use", in_use, "path", json_of_text(path)));
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void list_all(const struct state *state, const struct ls_options *options)
{
	scoped_list names = {0};
	struct table table = {0};
	json_auto_t *list = json_array();

	if (options->homes) {
		state_list(state, STATE_HOMES, &names);
		add_row(&table, (const char *[]){"NAME", "IN USE", "PATH", NULL});
	} else {
		catalog_list(state, &names);
		add_row(&table, (const char *[]){"NAME", "STATE", "USED", "CHANGES", "TARGET",
						 "COMMAND", NULL});
	}
	if (names.count > 0)
		qsort(names.items, names.count, sizeof(char *), compare_names);
	for (size_t i = 0; i < names.count; i++)
		(options->homes ? list_home : list_sandbox)(state, names.items[i], &table, list);
	if (table.only_ignored > 1)
		text_list_add(
			&table.notes,
			text_format(
				"%zu sandboxes hold only ignored files; '" DISCARD_IGNORED_COMMAND
				" --all' removes them",
				table.only_ignored));
	if (options->json)
		json_print(json_incref(list));
	else
		print_table(&table);
	text_list_free(&table.cells);
	text_list_free(&table.notes);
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
	.description = "Lists the running and kept sandboxes of every project, with their changes.",
	.settings = ls_settings,
};
