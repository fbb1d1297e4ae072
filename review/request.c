#include "review/request.h"

#include <fcntl.h>
#include <string.h>

#include "base/directory.h"
#include "base/path.h"
#include "cli/name.h"
#include "cli/options.h"
#include "cli/say.h"
#include "cli/status.h"
#include "review/monitor.h"
#include "review/risk.h"
#include "review/writer_client.h"
#include "state/choose.h"
#include "state/review_client.h"

int request_parse(struct request *request, const struct command *command, char **argv, void *model)
{
	bool help = false;
	int err = options_parse_mixed(argv, command->settings, model, &request->operands, &help,
				      &request->problem);

	if (err == 0 && help)
		command_print_help(command);
	return err < 0 ? err : help;
}

void request_allow_risky(struct request *request, const struct text_list *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		text_list_add(&request->grant.allowed, text_copy(globs->items[i]));
}

int request_recover(const struct sandbox *sandbox, struct problem *problem)
{
	const int err =
		review_was_interrupted(sandbox) ? writer_start(sandbox, WRITE_PROJECT, problem) : 0;

	writer_stop();
	return err;
}

static bool recover_other(const struct state *state, const char *name, const char *directory)
{
	scoped_sandbox other = SANDBOX_NONE;
	const struct info *info = &other.info;
	struct problem problem = {0};

	if (sandbox_open(state, false, name, &other) < 0 || !review_was_interrupted(&other) ||
	    catalog_read_info(&other) < 0 || !info->target ||
	    !(path_within(directory, info->target) || path_within(info->target, directory)) ||
	    sandbox_lock(&other, false) < 0)
		return false;
	if (request_recover(&other, &problem) < 0)
		say("%s", problem.text);
	return true;
}

/* The sandbox of `request`, if it has one, is locked already, and so is passed over. */
bool request_recover_others(struct request *request, const char *directory)
{
	scoped_list names = {0};
	bool found = false;

	state_list(&request->state, STATE_KEPT, &names);
	for (size_t i = 0; i < names.count; i++)
		found |= recover_other(&request->state, names.items[i], directory);
	return found;
}

static int recover_for_a_look(struct request *request)
{
	struct sandbox *sandbox = &request->sandbox;

	if (request->state.is_read_only) {
		say("an apply of sandbox %s was interrupted, and cannot be completed while '%s' is "
		    "read-only; some of its changes may be in the project already",
		    sandbox->name, request->state.path);
		return 0;
	}

	int err = sandbox_lock(sandbox, true);

	if (err < 0)
		return catalog_explain(sandbox, err, &request->problem);
	err = request_recover(sandbox, &request->problem);
	sandbox_unlock(sandbox);
	return err;
}

static int grant(struct request *request)
{
	struct write_grant *grant = &request->grant;
	const char *target = request->sandbox.info.target;

	grant->tries &= target != NULL;
	if (grant->destination || grant->tries)
		grant->risk_top = risk_find_top(grant->destination ? grant->destination : target);
	return writer_grant(grant, &request->problem);
}

static bool needs_writer(const struct request *request, enum write_access access)
{
	return access != WRITE_NO_SANDBOX || request->grant.destination;
}

/* Up to the split, nothing that a guest wrote may be read. */
int request_confine(struct request *request, enum write_access access)
{
	struct sandbox *sandbox = &request->sandbox;
	const bool changes = access != WRITE_NO_SANDBOX;
	scoped_fd data = HOST_FD_NONE;
	int err;

	if (changes) {
		workspace_sweep(sandbox);
		monitor_note_change(sandbox);
		directory_open(sandbox->directory, SCRATCH_DIRECTORY, &data);
	}
	request->grant.workspace = text_copy(monitor_make_workspace(sandbox));
	if (needs_writer(request, access) && (err = grant(request)) < 0)
		return err;
	err = monitor_split(data);
	if (err < 0)
		return problem_set(&request->problem, err,
				   "cannot confine the review of sandbox %s: %s", sandbox->name,
				   strerror(-err));
	err = review_open(sandbox, &request->problem, &request->review);
	request->review.workspace = monitor_workspace();
	/* The repair has to wait for an interrupted apply, and comes too late for this process. */
	if (err == 0 && access == WRITE_PROJECT && request->review.damage.is_unrepaired)
		return problem_set(
			&request->problem, -EBADMSG,
			"sandbox %s is damaged; give the command again to go on with what is left",
			sandbox->name);
	return err;
}

int request_enter(struct request *request, enum write_access access)
{
	const int err = needs_writer(request, access)
				? writer_start(&request->sandbox, access, &request->problem)
				: 0;

	return err < 0 ? err : request_confine(request, access);
}

static int open_state(struct request *request)
{
	return request->state.path ? 0 : catalog_open_state(&request->state, &request->problem);
}

int request_open(struct request *request, const char *name, enum catalog_access access)
{
	int err = open_state(request);

	if (err == 0)
		err = catalog_open(&request->state, name, access, &request->sandbox,
				   &request->problem);
	request->recovered = err == 0 && review_was_interrupted(&request->sandbox);
	/* In a running sandbox, the apply is under way, or else the launcher completes it. */
	if (request->recovered && access == CATALOG_LOOK && !request->sandbox.running)
		err = recover_for_a_look(request);
	if (err == 0 && access != CATALOG_LOOK && request->sandbox.info.target)
		request_recover_others(request, request->sandbox.info.target);
	return err < 0 ? err
		       : request_enter(request,
				       access == CATALOG_LOOK ? WRITE_NO_SANDBOX : WRITE_PROJECT);
}

static bool sandbox_exists(const struct state *state, const char *name)
{
	scoped_list names = {0};

	catalog_list(state, &names);
	return text_list_has(&names, name);
}

static int compare_paths(struct request *request, const char *name, enum catalog_access access,
			 struct choice *choice)
{
	scoped_free char *chosen = text_copy_optional(name);
	/* Whoever asks for ignored files may mean a sandbox that has nothing else. */
	int err = name || choice->include_ignored || request->since.label
			  ? 0
			  : choose_with_work(&request->state, &chosen, &request->problem);

	if (err == 0)
		err = request_open(request, chosen, access);
	for (size_t i = name ? 1 : 0; i < request->operands.count && err == 0; i++)
		err = choice_add_path(choice, &request->review, request->operands.items[i]);
	if (err == 0)
		err = request->since.label ? since_compare(&request->review, &request->since)
					   : review_compare(&request->review);
	/* The interrupted apply may have been of these very paths. */
	return err < 0 || request->recovered ? err : choice_check(choice, &request->review);
}

int request_compare(struct request *request, enum catalog_access access, struct choice *choice)
{
	const char *first = request->operands.count > 0 ? request->operands.items[0] : NULL;
	int err = open_state(request);

	if (err < 0)
		return err;
	if (!first || !name_is_valid(first))
		return compare_paths(request, NULL, access, choice);
	if (sandbox_exists(&request->state, first))
		return compare_paths(request, first, access, choice);

	/* It is a path if there is a change there, and else more likely a mistyped name. */
	err = compare_paths(request, NULL, access, choice);
	if (err == -ENOENT || err == -EINVAL) {
		scoped_sandbox unknown = SANDBOX_NONE;

		request->problem.text[0] = '\0';
		catalog_open(&request->state, first, CATALOG_LOOK, &unknown, &request->problem);
	}
	return err;
}

int request_adopt(struct request *request, const char *path)
{
	struct sandbox *sandbox = &request->sandbox;
	const char *slash = strrchr(path, '/');

	sandbox->name = text_copy(slash ? slash + 1 : path);
	sandbox->path = text_copy(path);

	int err = host_fd_open(path, O_RDONLY | O_DIRECTORY, &sandbox->directory);

	if (err == 0)
		err = catalog_read_info(sandbox);
	return err < 0 ? catalog_explain(sandbox, err, &request->problem) : 0;
}

int request_finish(struct request *request, int result)
{
	if (result >= 0)
		return result;
	say("%s", request->problem.text[0] ? request->problem.text : strerror(-result));
	return STATUS_FAILED;
}

void request_close(struct request *request)
{
	review_close(&request->review);
	since_close(&request->since);
	sandbox_close(&request->sandbox);
	state_close(&request->state);
	text_list_free(&request->operands);
	write_grant_free(&request->grant);
}
