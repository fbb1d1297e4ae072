/*
 * cordon-review. `cordon` executes it with its own path and then the operator's words, or with one
 * of the launcher's private commands, each of which names a sandbox by its directory.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/helper.h"
#include "cli/say.h"
#include "cli/status.h"
#include "review/author.h"
#include "review/confinement.h"
#include "review/git_service.h"
#include "review/host_moves.h"
#include "review/listing.h"
#include "review/request.h"
#include "review/settle.h"
#include "review/writer_client.h"

static int summarize(struct request *request, char **words)
{
	struct review *review = &request->review;
	int err = request_enter(request, WRITE_NO_SANDBOX);

	(void)words;
	review->merged.running = true; /* it may be, and counts can do without a missing file */
	if (err == 0)
		err = review_compare(review);
	if (err < 0)
		return err;

	const struct tally tally = listing_tally(review);

	printf("{\"added\":%zu,\"modified\":%zu,\"deleted\":%zu,\"renamed\":%zu,\"ignored\":%zu,"
	       "\"git\":%zu,\"risky\":%zu,\"total\":%zu",
	       tally.added, tally.modified, tally.deleted, tally.renamed, tally.ignored, tally.git,
	       tally.risky, tally.total);
	if (tally.bookkeeping + tally.in_worktrees > 0)
		printf(",\"bookkeeping\":%zu,\"in_worktrees\":%zu", tally.bookkeeping,
		       tally.in_worktrees);
	if (damage_exists(&review->damage))
		printf(",\"damaged\":1");
	if (outside_count(&review->outside) > 0)
		printf(",\"outside\":%zu,\"removed_outside\":%zu", review->outside.files.count,
		       review->outside.removed.count);
	if (settle_is_due(review))
		printf(",\"" REVIEW_UNSETTLED "\":1");
	puts("}");
	return 0;
}

static int settle_at_exit(struct request *request, char **words)
{
	int err = request_enter(request, WRITE_SANDBOX);

	(void)words;
	if (err == 0)
		err = review_compare(&request->review);
	if (err == 0)
		err = settle(&request->review);
	return err < 0 ? err : writer_store_layer(&request->review);
}

static int check_host(struct request *request, char **words)
{
	const int err = request_enter(request, WRITE_NO_SANDBOX);

	(void)words;
	if (err == 0 && host_has_moved_on(&request->review))
		puts("moved");
	return err;
}

static int recover(struct request *request, char **words)
{
	(void)words;
	return request_recover(&request->sandbox, &request->problem);
}

static int export_at_exit(struct request *request, char **words)
{
	const struct text_list none = {0};
	int err = export_grant(request, words[0], words[1]);

	if (err == 0)
		err = request_enter(request, WRITE_NO_SANDBOX);
	return err < 0 ? err : export_files(request, words[0], &none);
}

/* The host's repository holds the objects of guests whose work was applied. */
static int serve_git(void)
{
	const int err =
		confinement_enter(&(struct confinement){HOST_FD_NONE, HOST_FD_NONE}, HOST_FD_NONE);

	if (err == 0)
		return git_serve();
	say("cannot confine cordon-review: %s", strerror(-err));
	return STATUS_FAILED;
}

static const struct {
	const char *name;
	int words; /* after the directory */
	int (*run)(struct request *request, char **words);
} private_commands[] = {
	{REVIEW_SUMMARY, 0, summarize},		 {REVIEW_SETTLE, 0, settle_at_exit},
	{REVIEW_CHECK_HOST, 0, check_host},	 {REVIEW_RECOVER, 0, recover},
	{REVIEW_EXPORT_FROM, 2, export_at_exit},
};

static int dispatch(int count, char **words)
{
	static const struct command *const commands[] = {&diff_command,	  &apply_command,
							 &export_command, &undo_command,
							 &sync_command,	  &revert_command};

	if (count == 1 && text_equal(words[0], REVIEW_SERVE_GIT))
		return serve_git();
	if (count == 2 && text_equal(words[0], REVIEW_AUTHOR))
		return author_print(words[1]);
	for (size_t i = 0; i < ARRAY_LENGTH(commands) && count > 0; i++) {
		if (text_equal(words[0], commands[i]->name))
			return commands[i]->main(words);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(private_commands); i++) {
		if (count != 2 + private_commands[i].words ||
		    !text_equal(words[0], private_commands[i].name))
			continue;

		scoped_request request = REQUEST_NONE;
		int err = request_adopt(&request, words[1]);

		return request_finish(&request,
				      err < 0 ? err : private_commands[i].run(&request, words + 2));
	}
	say("this program is a part of cordon; use 'cordon diff', 'cordon apply' or 'cordon "
	    "export'");
	return STATUS_FAILED;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		helper_act_for(argv[1]);
	signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is an error like a full disk */

	return helper_flush(dispatch(argc - 2, argv + (argc < 2 ? argc : 2)));
}
