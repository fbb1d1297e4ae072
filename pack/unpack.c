/* `cordon unpack`. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "layer/recovery.h"
#include "pack/commands.h"
#include "pack/confined.h"
#include "pack/summary.h"
#include "pack/unpacking.h"
#include "policy/layout/layout.h"
#include "policy/resolve/remembered.h"
#include "state/catalog.h"
#include "state/denied.h"
#include "state/dotenv_note.h"
#include "state/draft.h"
#include "state/freezing.h"
#include "state/image_note.h"
#include "state/last_count.h"
#include "state/naming.h"
#include "state/retarget.h"

struct request {
	struct text_list words; /* the file, and the name */
	char *target;
	char *digest;
	uint64_t most_bytes;
	bool checks;
	bool json;
	struct host_fd input;
	struct state state;
	struct draft draft;
	struct problem problem;
};

static void request_close(struct request *request)
{
	draft_close(&request->draft);
	state_close(&request->state);
	host_fd_close(&request->input);
	text_list_free(&request->words);
	setting_free_all(unpack_command.settings, request);
}

/* As a run would, from the operator's own options. The pack adds only its --deny-read rules. */
static int lay_out(const struct request *request, const struct pack_manifest *manifest,
		   struct layout *out, struct problem *problem)
{
	const struct policy policy = {.target = request->target,
				      .no_target = !manifest->packed_at,
				      .deny_read = manifest->rules.deny_read};
	scoped_account account = {0};

	if (policy.target && policy.no_target)
		return problem_set(problem, -EINVAL,
				   "'%s' was packed with no target; drop --target",
				   request->words.items[0]);
	account_find(&account);
	return layout_build(out, &policy, &account, request->state.path, problem);
}

static int find_places(const struct request *request, const struct layout *layout,
		       struct pack_places *out, struct problem *problem)
{
	if (pack_places_set(out, layout->home, layout->repository, layout->git_dir,
			    layout->target) < 0)
		return problem_set(problem, -EINVAL,
				   "the root directory cannot be a pack's target; name the project "
				   "with --target");
	text_list_add(&out->hidden, text_copy(request->state.path));
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->parts[i].kind == VIEW_EMPTY)
			text_list_add(&out->hidden, text_copy(layout->parts[i].path));
	}
	return 0;
}

static int store_info(const struct request *request, const struct pack_manifest *manifest,
		      const struct layout *layout, struct problem *problem)
{
	const struct host_fd sandbox = request->draft.sandbox.directory;
	scoped_free char *word = escape_shell_word(basename(request->words.items[0]));
	scoped_free char *command = text_format("(unpacked from %.150s)", word);
	scoped_free char *target_id = layout->target ? retarget_identify(layout->target) : NULL;
	const struct info info = {.target = layout->target,
				  .target_id = target_id,
				  .repository = layout->repository,
				  .git_dir = layout->git_dir,
				  .first_command = command,
				  .guest_home = layout->home,
				  .named = true,
				  .created = time(NULL)};
	int err = info_write(sandbox, &info) ?: recovery_note_mount(sandbox);

	if (err == 0)
		err = deny_rules_save(&layout->deny_rules, sandbox)
			      ?: remembered_save(&manifest->rules, sandbox) ?: image_note_save(sandbox, &manifest->image);
	if (err == 0 && manifest->had_dotenv)
		err = dotenv_note_save(sandbox);
	return err < 0 ? naming_refuse_creation(&request->state, err, problem) : 0;
}

static json_t *read_pack(void *self, struct problem *problem)
{
	struct request *request = self;
	scoped_pack_reader reader = {request->words.items[0], request->input, problem,
				     .name = NULL};
	scoped_pack_manifest manifest = {0};
	scoped_layout layout = {0};
	scoped_places places = {0};
	struct pack_totals totals = {0};
	int err = unpacking_read_manifest(&reader, &manifest);

	if (request->checks)
		pack_places_set_fixed(&places);
	else if (err == 0)
		err = lay_out(request, &manifest, &layout, problem) ?: find_places(request, &layout, &places, problem)
								    ?: store_info(request, &manifest, &layout, problem);
	if (err == 0)
		err = unpacking_read_layer(
			&reader, &manifest,
			&(struct unpack_order){&places, layout.target ?: "",
					       request->draft.sandbox.directory,
					       request->most_bytes ?: DEFAULT_DISK},
			&totals);
	if (err == 0 && request->digest && !text_equal(request->digest, totals.digest.text))
		err = problem_set(
			problem, -EBADMSG,
			"'%s' has the digest %s, and not that of --digest; get the right file",
			reader.path, totals.digest.text);
	return err < 0 ? NULL : pack_summary_make(&manifest, &totals);
}

static int check(struct request *request)
{
	struct problem *problem = &request->problem;
	struct digest digest;

	if (request->words.count != (request->checks ? 1 : 2) ||
	    (request->checks && request->target))
		return problem_set(problem, -EINVAL,
				   "write 'cordon unpack FILE NAME [--target DIR]', or 'cordon "
				   "unpack --check FILE'");
	if (request->digest && !digest_parse(request->digest, &digest))
		return problem_set(
			problem, -EINVAL,
			"--digest '%s' is not one; write sha256:HEX, as 'cordon pack' prints it",
			request->digest);

	const char *path = request->words.items[0];
	const int err = text_equal(path, "-")
				? host_fd_duplicate((struct host_fd){STDIN_FILENO}, &request->input)
				: host_fd_open(path, O_RDONLY, &request->input);

	return err < 0 ? problem_set(problem, err,
				     "cannot read '%s': %s; name a file of 'cordon pack'", path,
				     strerror(-err))
		       : 0;
}

static int begin_sandbox(struct request *request)
{
	struct problem *problem = &request->problem;
	const int err =
		catalog_open_state(&request->state, problem)
			?: naming_check_free(&request->state, request->words.items[1], problem);

	if (err < 0)
		return err;
	catalog_remove_leftovers(&request->state);
	return draft_create(&request->state, &request->draft, problem);
}

static int install(struct request *request, json_t *summary)
{
	struct sandbox *draft = &request->draft.sandbox;
	scoped_sandbox sandbox = SANDBOX_NONE;
	int err = info_read(draft->directory, &draft->info);

	if (err < 0)
		return naming_refuse_creation(&request->state, err, &request->problem);
	err = draft_install(&request->state, &request->draft, request->words.items[1], &sandbox,
			    &request->problem);
	if (err < 0)
		return err;

	/* Or the first of many runs would do it, while the others wait. */
	freeze_after_run(&request->state, &sandbox);
	last_count_take(&sandbox);

	const char *target = sandbox.info.target;
	scoped_free char *lead =
		target ? text_format("unpacked sandbox %s for '%s'", sandbox.name, target)
		       : text_format("unpacked sandbox %s", sandbox.name);

	json_object_update_new(summary, json_pack("{s:s, s:o, s:o}", "sandbox", sandbox.name,
						  "target", json_of_identifier(target), "path",
						  json_of_identifier(sandbox.path)));
	pack_summary_tell(summary, request->json, lead);
	return 0;
}

static int unpack(struct request *request)
{
	const int err = check(request) ?: request->checks ? 0 : begin_sandbox(request);

	if (err < 0)
		return err;

	json_auto_t *summary = confined_run(request->draft.sandbox.directory, read_pack, request);

	if (!summary)
		return -ECANCELED;
	if (!request->checks)
		return install(request, summary);
	pack_summary_tell(summary, request->json, "the pack is whole");
	return 0;
}

static int unpack_main(char **argv)
{
	__attribute__((cleanup(request_close))) struct request request = {
		.input = HOST_FD_NONE, .state = STATE_NONE, .draft = DRAFT_NONE};
	int status = 0;

	if (!command_parse_mixed(&unpack_command, argv, &request, &request.words, &status))
		return status;
	if (unpack(&request) == 0)
		return 0;
	if (request.problem.text[0])
		say("%s", request.problem.text);
	return STATUS_FAILED;
}

#define FIELD(name) offsetof(struct request, name)

const struct command unpack_command = {
	.name = "unpack",
	.main = unpack_main,
	.usage = "FILE {NAME | --check} [OPTION...]",
	.description =
		"Makes the sandbox NAME from a file of 'cordon pack', over your own copy of the "
		"project.\n"
		"The sandbox appears only once all of the file has been checked. FILE may be -.",
	.settings =
		(const struct setting[]){
			{"target", 'C', SETTING_TEXT, FIELD(target), "DIR",
			 "the project (default: the current directory)"},
			{"check", 0, SETTING_FLAG, FIELD(checks), NULL,
			 "only check the file, and write nothing"},
			{"digest", 0, SETTING_TEXT, FIELD(digest), "DIGEST",
			 "require the one that 'cordon pack' printed"},
			{"max-size", 0, SETTING_SIZE, FIELD(most_bytes), "SIZE",
			 "refuse more content than this (default: 64G)"},
			{"json", 0, SETTING_FLAG, FIELD(json), NULL, "print JSON"},
			{0},
		},
};
