#include "review/request.h"

#include <fcntl.h>
#include <string.h>

#include "cli/name.h"
#include "cli/options.h"
#include "cli/say.h"
#include "cli/status.h"
#include "review/transaction.h"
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

static int recover(struct request *request, enum catalog_access access)
{
	struct sandbox *sandbox = &request->sandbox;

	if (!review_was_interrupted(sandbox))
		return 0;

	int err = access == CATALOG_LOOK ? sandbox_lock(sandbox, true) : 0;

	if (err < 0)
		return catalog_explain(sandbox, err, &request->problem);
	request->recovered = true;
	err = transaction_recover(sandbox, &request->problem);
	if (access == CATALOG_LOOK)
		sandbox_unlock(sandbox);
	return err;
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
	if (err == 0)
		err = recover(request, access);
	return err < 0 ? err : review_open(&request->sandbox, &request->problem, &request->review);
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
	int err = name || choice->include_ignored
			  ? 0
			  : choose_with_work(&request->state, &chosen, &request->problem);

	if (err == 0)
		err = request_open(request, chosen, access);
	for (size_t i = name ? 1 : 0; i < request->operands.count && err == 0; i++)
		err = choice_add_path(choice, &request->review, request->operands.items[i]);
	if (err == 0)
		err = review_compare(&request->review);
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
	sandbox_close(&request->sandbox);
	state_close(&request->state);
	text_list_free(&request->operands);
}
