/* `cordon checkpoint` and `cordon rollback`. */
#include "state/checkpoint.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cli/json.h"
#include "cli/name.h"
#include "cli/say.h"
#include "cli/size.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/table.h"
#include "state/catalog.h"
#include "state/damage.h"
#include "state/draft.h"
#include "state/reserve.h"
#include "state/undo_history.h"

#define AUTOMATIC_PREFIX "before-rollback-"

struct request {
	struct text_list words;
	const char *label; /* the last of those */
	uint64_t most_bytes;
	bool lists;
	bool deletes;
	bool force;
	bool json;
	struct state state;
	struct sandbox sandbox;
	struct checkpoints checkpoints;
	struct problem problem;
};

static void request_close(struct request *request)
{
	text_list_free(&request->words);
	checkpoints_free(&request->checkpoints);
	sandbox_close(&request->sandbox);
	state_close(&request->state);
}

static int list(struct request *request)
{
	scoped_table table = {0};
	json_auto_t *items = json_array();
	const int err =
		catalog_open(&request->state, request->words.count ? request->words.items[0] : NULL,
			     CATALOG_LOOK, &request->sandbox, &request->problem);

	if (err < 0)
		return err;
	checkpoints_list(&request->sandbox, &request->checkpoints);
	table_add_row(&table, (const char *[]){"LABEL", "MADE", "BY", NULL});
	vector_for_each(each, &request->checkpoints) {
		scoped_free char *age = table_describe_age(each->created.tv_sec);

		table_add_row(&table,
			      (const char *[]){each->label, age,
					       each->is_automatic ? "rollback" : "checkpoint",
					       NULL});
		json_array_append_new(items,
				      json_pack("{s:s, s:o, s:b}", "label", each->label, "created",
						json_of_time(each->created.tv_sec), "automatic",
						each->is_automatic));
	}
	if (request->json)
		json_print(json_pack("{s:i, s:s, s:O}", "version", 1, "sandbox",
				     request->sandbox.name, "checkpoints", items));
	else
		table_print(&table);
	return 0;
}

/* Whoever gives only that has more likely forgotten the label than meant it for one. */
static bool names_sandbox(const struct state *state, const char *word)
{
	scoped_sandbox sandbox = SANDBOX_NONE;

	return name_is_valid(word) && catalog_peek(state, word, &sandbox) == 0;
}

/* For the words `[NAME] LABEL`. */
static int open_sandbox(struct request *request, const struct command *command)
{
	const struct text_list *words = &request->words;

	if (words->count < 1 || words->count > 2 ||
	    (words->count == 1 && names_sandbox(&request->state, words->items[0])))
		return problem_set(&request->problem, -EINVAL,
				   "name a sandbox and a label; write 'cordon %s NAME LABEL'",
				   command->name);
	request->label = words->items[words->count - 1];
	if (!name_is_valid(request->label))
		return problem_set(&request->problem, -EINVAL,
				   "'%s' is not a label; use " NAME_RULE, request->label);

	const int err =
		draft_open_origin(&request->state, words->count > 1 ? words->items[0] : NULL,
				  &request->sandbox, &request->problem);

	if (err == 0)
		checkpoints_list(&request->sandbox, &request->checkpoints);
	return err;
}

static int make(struct request *request, struct checkpoint *checkpoint)
{
	if (request->most_bytes && checkpoints_measure(&request->sandbox) >= request->most_bytes) {
		scoped_free char *size = size_format(request->most_bytes);

		return problem_set(
			&request->problem, -EDQUOT,
			"the checkpoints of sandbox %s have reached their limit of %s; delete some",
			request->sandbox.name, size);
	}
	clock_gettime(CLOCK_REALTIME, &checkpoint->created);
	return checkpoint_make(&request->state, &request->sandbox, checkpoint, &request->problem);
}

/* Takes `fields`. */
static void print_result(const struct request *request, json_t *fields)
{
	json_t *result = json_pack("{s:i, s:s, s:s}", "version", 1, "sandbox",
				   request->sandbox.name, "label", request->label);

	json_object_update_new(result, fields);
	json_print(result);
}

static int add(struct request *request)
{
	const char *name = request->sandbox.name;
	struct checkpoint checkpoint = {.label = (char *)request->label};

	if (!request->force && checkpoints_find(&request->checkpoints, request->label))
		return problem_set(
			&request->problem, -EEXIST,
			"sandbox %s has a checkpoint %s already; choose another label, or "
			"replace it with --force",
			name, request->label);

	const int err = make(request, &checkpoint);

	if (err == 0 && request->json)
		print_result(request, json_pack("{s:o}", "created",
						json_of_time(checkpoint.created.tv_sec)));
	else if (err == 0)
		say("made checkpoint %s of sandbox %s; return to it with 'cordon rollback %s %s'",
		    request->label, name, name, request->label);
	return err;
}

static int delete_one(struct request *request)
{
	int err = checkpoint_check(&request->sandbox, request->label, &request->problem);

	if (err < 0)
		return err;
	err = checkpoint_remove(&request->state, &request->sandbox, request->label);
	if (err < 0)
		return catalog_explain(&request->sandbox, err, &request->problem);
	if (request->json)
		print_result(request, json_pack("{s:b}", "deleted", true));
	else
		say("deleted checkpoint %s of sandbox %s", request->label, request->sandbox.name);
	return 0;
}

static int checkpoint(struct request *request)
{
	if (request->lists + request->deletes + request->force > 1)
		return problem_set(
			&request->problem, -EINVAL,
			"--list, --delete and --force contradict each other; give one of them");
	if (request->lists && request->words.count > 1)
		return problem_set(&request->problem, -EINVAL,
				   "--list takes no label; write 'cordon checkpoint NAME --list'");
	if (request->lists)
		return list(request);

	const int err = open_sandbox(request, &checkpoint_command);

	return err < 0 ? err : request->deletes ? delete_one(request) : add(request);
}

/* The numbers go on rising, so that the highest is the latest. */
static char *choose_automatic_label(const struct checkpoints *checkpoints)
{
	int highest = 0;

	vector_for_each(each, checkpoints) {
		if (text_starts(each->label, AUTOMATIC_PREFIX))
			highest = MAX(highest, parse_index(each->label + strlen(AUTOMATIC_PREFIX)));
	}
	for (uint64_t number = (uint64_t)highest + 1;; number++) {
		scoped_free char *label = text_format(AUTOMATIC_PREFIX "%ju", (uintmax_t)number);

		if (!checkpoints_find(checkpoints, label))
			return move_pointer(&label);
	}
}

static bool was_applied_since(const struct request *request)
{
	const struct timespec made =
		checkpoints_find(&request->checkpoints, request->label)->created;
	const uint64_t then = (uint64_t)made.tv_sec * 1000000000 + (uint64_t)made.tv_nsec;
	scoped_list entries = {0};

	undo_history_list(request->state.path, &entries);
	for (size_t i = 0; i < entries.count && undo_name_parse(entries.items[i]).time > then;
	     i++) {
		scoped_plan plan = {0};

		if (undo_history_read(entries.items[i], &plan) == 0 &&
		    text_equal(plan.sandbox, request->sandbox.name))
			return true;
	}
	return false;
}

/* A damaged sandbox is the one that most needs it. Its state is saved as far as it can be read. */
static int prepare_rollback(struct request *request)
{
	int err = open_sandbox(request, &rollback_command);

	if (err == 0)
		err = checkpoint_check(&request->sandbox, request->label, &request->problem);
	if (err < 0 || request->sandbox.running)
		return err;
	reserve_make_room(&request->state);
	err = damage_repair(&request->sandbox);
	return err < 0 ? catalog_explain(&request->sandbox, err, &request->problem) : 0;
}

/* The journal is replaced last, and in one step. A kill before that leaves one checkpoint more. */
static int rollback(struct request *request)
{
	struct sandbox *sandbox = &request->sandbox;
	int err = prepare_rollback(request);

	if (err < 0)
		return err;

	scoped_free char *saved = choose_automatic_label(&request->checkpoints);

	err = make(request, &(struct checkpoint){.label = saved, .is_automatic = true});
	if (err == 0)
		err = checkpoint_restore(sandbox, request->label, sandbox, &request->problem);
	if (err < 0)
		return err;
	if (request->json)
		print_result(request, json_pack("{s:s}", "saved_as", saved));
	else
		say("sandbox %s is back at checkpoint %s; the state that it left is checkpoint %s",
		    sandbox->name, request->label, saved);
	if (was_applied_since(request))
		say("what was applied after that checkpoint is in the project, and so still shows; "
		    "'cordon undo' takes it back");
	return 0;
}

static int carry_out(const struct command *command, char **argv,
		     int (*work)(struct request *request))
{
	__attribute__((cleanup(request_close))) struct request request = {.state = STATE_NONE,
									  .sandbox = SANDBOX_NONE};
	int status = 0;

	if (!command_parse_mixed(command, argv, &request, &request.words, &status))
		return status;
	if (catalog_open_state(&request.state, &request.problem) == 0 && work(&request) == 0)
		return 0;
	say("%s", request.problem.text);
	return STATUS_FAILED;
}

static int checkpoint_main(char **argv)
{
	return carry_out(&checkpoint_command, argv, checkpoint);
}

static int rollback_main(char **argv)
{
	return carry_out(&rollback_command, argv, rollback);
}

#define FIELD(name) offsetof(struct request, name)

static const struct setting checkpoint_settings[] = {
	{"list", 0, SETTING_FLAG, FIELD(lists), NULL, "list the checkpoints, the oldest first"},
	{"delete", 0, SETTING_FLAG, FIELD(deletes), NULL, "remove the checkpoint LABEL"},
	{"force", 0, SETTING_FLAG, FIELD(force), NULL, "replace a checkpoint that has this label"},
	{"max-size", 0, SETTING_SIZE, FIELD(most_bytes), "SIZE",
	 "refuse if the checkpoints take this much already"},
	{"json", 0, SETTING_FLAG, FIELD(json), NULL, "print JSON"},
	{0},
};

const struct command checkpoint_command = {
	.name = "checkpoint",
	.summary = "remember a sandbox's files under a label",
	.main = checkpoint_main,
	.usage = "[NAME] {LABEL | --list} [OPTION...]",
	.description =
		"Remembers the files of a sandbox, which may be running, for 'cordon rollback',\n"
		"'cordon diff --since' and 'cordon fork --at'. Checkpoints go when their sandbox "
		"does.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings = checkpoint_settings,
};

static const struct setting rollback_settings[] = {
	{"max-size", 0, SETTING_SIZE, FIELD(most_bytes), "SIZE",
	 "refuse if the checkpoints take this much already"},
	{"json", 0, SETTING_FLAG, FIELD(json), NULL, "print JSON"},
	{0},
};

const struct command rollback_command = {
	.name = "rollback",
	.summary = "return a sandbox's files to a checkpoint",
	.main = rollback_main,
	.usage = "[NAME] LABEL [OPTION...]",
	.description =
		"Gives a sandbox the files that it had at a checkpoint. The state that it leaves\n"
		"becomes the checkpoint " AUTOMATIC_PREFIX "N. A running sandbox goes on running.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings = rollback_settings,
};
