/* `cordon pack`. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random_word.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/output_path.h"
#include "cli/say.h"
#include "cli/status.h"
#include "pack/commands.h"
#include "pack/confined.h"
#include "pack/packing.h"
#include "pack/summary.h"
#include "state/catalog.h"
#include "state/draft.h"
#include "state/naming.h"

struct request {
	struct text_list names;
	char *path;
	bool force;
	bool json;
	struct sandbox copy; /* transient, so that the origin is free meanwhile */
	struct host_fd output;
	char *partial; /* the name of `output` until it is whole; NULL for standard output */
	struct problem problem;
};

static void request_close(struct request *request)
{
	if (request->partial)
		unlink(request->partial);
	if (host_fd_valid(request->copy.directory))
		sandbox_remove(&request->copy);
	sandbox_close(&request->copy);
	host_fd_close(&request->output);
	free(request->partial);
	text_list_free(&request->names);
	setting_free_all(pack_command.settings, request);
}

static bool is_streamed(const struct request *request)
{
	return text_equal(request->path, "-");
}

static int refuse_output(struct request *request, int err)
{
	return problem_set(&request->problem, err, "cannot write '%s': %s; choose another -o FILE",
			   request->path, strerror(-err));
}

static int check(struct request *request)
{
	struct problem *problem = &request->problem;
	struct stat status;

	if (request->names.count > 1 || !request->path)
		return problem_set(problem, -EINVAL,
				   "name one sandbox and a file; write 'cordon pack NAME -o FILE'");
	if (is_streamed(request) && (request->json || isatty(STDOUT_FILENO)))
		return problem_set(problem, -EINVAL,
				   "-o - needs standard output for itself; drop --json, and send "
				   "it to a pipe or a file");
	if (is_streamed(request) || lstat(request->path, &status) < 0)
		return 0;
	if (!S_ISREG(status.st_mode))
		return problem_set(problem, -EEXIST,
				   "'%s' is no regular file; choose another, or -o - for a pipe",
				   request->path);
	return request->force ? 0
			      : problem_set(problem, -EEXIST,
					    "'%s' exists; replace it with --force", request->path);
}

static int copy_sandbox(struct request *request)
{
	struct problem *problem = &request->problem;
	scoped_state state = STATE_NONE;
	scoped_sandbox origin = SANDBOX_NONE;
	scoped_draft draft = DRAFT_NONE;
	int err = catalog_open_state(&state, problem);

	if (err == 0)
		err = draft_open_origin(&state,
					request->names.count ? request->names.items[0] : NULL,
					&origin, problem);
	if (err == 0)
		err = draft_fork(&state, &origin, BRANCH_UNSYNCED, &draft, problem);
	if (err < 0)
		return err;
	err = sandbox_create(&state, true, NULL, &request->copy)
		      ?: draft_become(&draft, &request->copy);
	return err < 0 ? naming_refuse_creation(&state, err, problem) : 0;
}

static int open_output(struct request *request)
{
	if (is_streamed(request))
		return host_fd_duplicate((struct host_fd){STDOUT_FILENO}, &request->output);

	scoped_free char *word = random_word();
	scoped_free char *partial = text_format("%s.partial-%s", request->path, word);
	int err = output_path_check(request->copy.info.target, "output", request->path,
				    &request->problem);

	if (err == 0)
		err = host_fd_open(partial, O_WRONLY | O_CREAT | O_EXCL, &request->output);
	if (err == 0)
		request->partial = move_pointer(&partial);
	return err;
}

static json_t *write_pack(void *self, struct problem *problem)
{
	struct request *request = self;
	scoped_pack_manifest manifest = {0};
	struct pack_totals totals = {0};

	if (pack_manifest_describe(&request->copy, &manifest, problem) < 0 ||
	    packing_write(&request->copy, &manifest, request->output, &totals, problem) < 0)
		return NULL;
	return pack_summary_make(&manifest, &totals);
}

/* Packing takes long, so a file may have come by now. Not every file system knows the flag. */
static int take_name(const struct request *request)
{
	const int err = request->force
				? -EINVAL
				: (int)checked(renameat2(AT_FDCWD, request->partial, AT_FDCWD,
							 request->path, RENAME_NOREPLACE));

	return err == -EINVAL ? (int)checked(rename(request->partial, request->path)) : err;
}

static int publish(struct request *request)
{
	if (!request->partial)
		return 0;

	const int err = (int)checked(fsync(request->output.raw)) ?: take_name(request);

	if (err < 0)
		return refuse_output(request, err);
	text_replace(&request->partial, NULL);
	return 0;
}

static int pack(struct request *request)
{
	int err = check(request) ?: copy_sandbox(request);

	if (err < 0)
		return err;
	err = open_output(request);
	if (err < 0)
		return refuse_output(request, err);

	json_auto_t *summary = confined_run(request->copy.directory, write_pack, request);

	err = summary ? publish(request) : -ECANCELED;
	if (err < 0)
		return err;

	scoped_free char *lead = text_format("packed sandbox %s", request->copy.info.origin);

	json_object_set_new(summary, "sandbox", json_of_identifier(request->copy.info.origin));
	pack_summary_tell(summary, request->json, lead);
	return 0;
}

static int pack_main(char **argv)
{
	__attribute__((cleanup(request_close))) struct request request = {.copy = SANDBOX_NONE,
									  .output = HOST_FD_NONE};
	int status = 0;

	if (!command_parse_mixed(&pack_command, argv, &request, &request.names, &status))
		return status;
	if (pack(&request) == 0)
		return 0;
	if (request.problem.text[0])
		say("%s", request.problem.text);
	return STATUS_FAILED;
}

const struct command pack_command = {
	.name = "pack",
	.main = pack_main,
	.usage = "[NAME] -o FILE [OPTION...]",
	.description =
		"Writes a sandbox, which may be running, to one file that 'cordon unpack' reads on "
		"any\n"
		"host. It holds the sandbox's changes and deny rules, but not the project itself.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings =
		(const struct setting[]){
			{"output", 'o', SETTING_TEXT, offsetof(struct request, path), "FILE",
			 "where to write it; - is standard output"},
			{"force", 0, SETTING_FLAG, offsetof(struct request, force), NULL,
			 "replace FILE if it exists"},
			{"json", 0, SETTING_FLAG, offsetof(struct request, json), NULL,
			 "print JSON"},
			{0},
		},
};
