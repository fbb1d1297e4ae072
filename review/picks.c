#include "review/picks.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/say.h"
#include "cli/status.h"
#include "review/file_merge.h"
#include "review/hunk_dialog.h"
#include "review/hunk_editor.h"
#include "review/request.h"
#include "review/tally.h"

/* It borrows from the record. */
struct pick {
	const char *label;
	const struct full_id *fingerprint;
	enum offer_share share;
	mode_t mode; /* this and the content are those of a part */
	struct bytes content;
	struct file_version base; /* owned: what a part was made from */
	bool holds;		  /* the change is still the one that was shown */
};

void picks_free(struct picks *picks)
{
	host_fd_close(&picks->record);
	vector_for_each(pick, &picks->items)
		file_version_free(&pick->base);
	free(picks->bytes);
	free(picks->items.items);
}

/* The child has the terminal, and may have handed it to an editor. */
static int await_child(pid_t child)
{
	const sighandler_t interrupt = signal(SIGINT, SIG_IGN);
	const sighandler_t quit = signal(SIGQUIT, SIG_IGN);
	int status;
	const int err = (int)checked(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));

	signal(SIGINT, interrupt);
	signal(SIGQUIT, quit);
	if (err < 0)
		return err;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
		raise(SIGINT);
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int picks_fork(struct picks *picks, struct problem *problem, bool *is_child)
{
	const pid_t parent = getpid();
	const int err = host_fd_adopt(memfd_create("cordon-picks", MFD_CLOEXEC), &picks->record);

	signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's status would be lost */

	const pid_t child = err < 0 ? err : (pid_t)checked(fork());

	if (child < 0)
		return problem_set(problem, child, "cannot start to ask about hunks: %s",
				   strerror(-child));
	if (child > 0)
		return await_child(child);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(STATUS_FAILED);
	hunk_editor_offer();
	*is_child = true;
	return 0;
}

/* Harmless settings, such as a branch's upstream, go with the commits. */
static bool is_gits_own(const struct delta *delta)
{
	return delta->differs && (listed_fold(delta) == FOLD_GIT || delta->merges_settings);
}

static bool is_candidate(const struct delta *delta)
{
	return delta->fate == FATE_APPLY && delta_is_listed(delta) && !is_gits_own(delta);
}

static bool needs_allowing(const struct delta *delta)
{
	return delta->risk && !delta->is_allowed;
}

/* To pick such a change would stop the apply, and so waste every other answer. */
static bool report_obstacle(const struct delta *delta, struct conflict_rule conflicts)
{
	/* A merge may follow the host's rename to a path that the operator has not been asked
	 * about. */
	const bool may_merge = delta_source(delta)->host.mode != 0;
	const char *conflict =
		conflicts.forces || (conflicts.merges && may_merge) ? NULL : listed_conflict(delta);
	const bool is_risky = needs_allowing(delta) || needs_allowing(delta_source(delta));

	if (listed_refusal(delta))
		say("cannot be applied: %s: %s", delta->label, listed_refusal(delta));
	else if (is_risky)
		say("risky: %s: %s; it is offered only with --allow-risky", delta->label,
		    listed_risk(delta));
	else if (conflict)
		say("conflict: %s: %s; it is offered only with %s--force", delta->label, conflict,
		    may_merge ? "--merge or " : "");
	return listed_refusal(delta) || is_risky || conflict;
}

static int record(struct picks *picks, const struct offer *offer)
{
	scoped_writer content = {0};
	scoped_writer pick = {0};
	mode_t mode = 0;
	const enum offer_share share = offer_result(offer, &mode, &content);

	if (share == SHARE_NONE)
		return 0;
	wire_put_string(&pick, offer->delta->label);
	wire_put_raw(&pick, &offer->fingerprint, sizeof(offer->fingerprint));
	wire_put_u8(&pick, share);
	wire_put_u32(&pick, mode);
	wire_put_bytes(&pick, content.data, share == SHARE_PART ? content.size : 0);
	return content.failed || pick.failed
		       ? -ENOMEM
		       : host_fd_write_all(picks->record, pick.data, pick.size);
}

/* Returns 1 if the operator wants no more questions. */
static int ask_about(struct picks *picks, struct review *review, const struct delta *delta,
		     struct output *output)
{
	scoped_offer offer = {0};
	int err = offer_load(review, delta, &offer);

	if (err == 0)
		err = offer_find_hunks(review, &offer);
	if (err < 0)
		return err;

	const bool goes_on = hunk_dialog(&offer, review->workspace, output);

	fflush(output->stream);
	err = record(picks, &offer);
	return err < 0 ? review_fail(review, err, "note the answers for", delta->label) : !goes_on;
}

int picks_ask(struct picks *picks, struct review *review, const struct choice *choice,
	      struct conflict_rule conflicts)
{
	scoped_output output = output_open("auto", false);
	size_t offered = 0;
	size_t obstacles = 0;
	int result = 0;

	output.escapes = true;
	setvbuf(stdin, NULL, _IONBF, 0); /* what follows an answer may be for the editor */
	select_deltas(review, choice);
	for_each_delta(delta, review) {
		if (result != 0 || !is_candidate(delta))
			continue;
		if (report_obstacle(delta, conflicts)) {
			obstacles++;
			continue;
		}
		offered++;
		result = ask_about(picks, review, delta, &output);
	}
	if (result >= 0 && picks_are_empty(picks)) {
		damage_say(review->sandbox, &review->damage);
		say("nothing was applied: %s",
		    offered > 0 ? "no hunk was chosen" : "there is no hunk to choose");
	}
	if (result < 0)
		return result;
	return offered == 0 && obstacles > 0 ? STATUS_STOPPED : 0;
}

bool picks_are_empty(const struct picks *picks)
{
	return lseek(picks->record.raw, 0, SEEK_END) <= 0;
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const struct pick *)left)->label, ((const struct pick *)right)->label);
}

static int load(struct picks *picks)
{
	const ssize_t size =
		lseek(picks->record.raw, 0, SEEK_SET) < 0
			? last_error()
			: host_fd_read_all(picks->record, SSIZE_MAX / 4, &picks->bytes);
	struct wire_reader in = {(const uint8_t *)picks->bytes, (size_t)size, false};

	if (size < 0)
		return (int)size;
	while (in.left > 0 && !in.failed) {
		struct pick pick = {.label = wire_get_string(&in)};

		pick.fingerprint = wire_get_raw(&in, sizeof(*pick.fingerprint));
		pick.share = wire_get_u8(&in);
		pick.mode = wire_get_u32(&in);
		pick.content.data = wire_get_bytes(&in, &pick.content.size);
		vector_push(&picks->items, pick);
	}
	if (in.failed || picks->items.failed || picks->items.count == 0)
		return -EBADMSG;
	qsort(picks->items.items, picks->items.count, sizeof(struct pick), compare_labels);
	return 0;
}

static struct pick *find(const struct picks *picks, const struct delta *delta)
{
	return bsearch(&(struct pick){.label = delta->label}, picks->items.items,
		       picks->items.count, sizeof(struct pick), compare_labels);
}

static int confirm(struct pick *pick, struct review *review, const struct delta *delta)
{
	scoped_offer now = {0};
	const int err = offer_load(review, delta, &now);

	pick->holds = err == 0 &&
		      memcmp(&now.fingerprint, pick->fingerprint, sizeof(now.fingerprint)) == 0;
	if (pick->holds && pick->share == SHARE_PART)
		pick->base = (struct file_version){move_pointer(&now.before.content),
						   now.before.size, now.before.mode};
	return err;
}

static bool declines(const void *self, const struct delta *delta)
{
	const struct picks *picks = self;
	const struct pick *pick = find(picks, delta);

	if (is_gits_own(delta))
		return !picks->takes_all;
	return delta_is_listed(delta) && !(pick && pick->holds);
}

int picks_narrow(struct picks *picks, struct review *review, struct choice *choice)
{
	bool has_commits = false;
	int err = load(picks);

	if (err < 0)
		return problem_set(review->problem, err, "cannot read the chosen hunks: %s",
				   strerror(-err));
	select_deltas(review, choice);
	picks->takes_all = true;
	for_each_delta(delta, review) {
		struct pick *pick = is_candidate(delta) ? find(picks, delta) : NULL;

		if (pick && (err = confirm(pick, review, delta)) < 0)
			return err;
		picks->takes_all &= pick || !is_candidate(delta);
		has_commits |=
			delta->fate == FATE_APPLY && is_gits_own(delta) && delta_is_listed(delta);
		delta->fate = FATE_KEEP;
	}
	vector_for_each(pick, &picks->items) {
		picks->takes_all &= pick->holds && pick->share == SHARE_ALL;
		if (!pick->holds)
			say("left out: '%s', which has changed since it was shown", pick->label);
	}
	if (has_commits && !picks->takes_all)
		say("commits and the index stay in the sandbox, since not every hunk was taken");
	choice->declines = declines;
	choice->self = picks;
	return 0;
}

static int store(struct review *review, const struct delta *delta, const char *role,
		 const struct file_version *version, struct merged_file *out)
{
	scoped_free char *path = text_format("%s/%s-%zu", review->workspace, role, delta->index);
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open(path, O_WRONLY | O_CREAT | O_EXCL, &file);

	if (err == 0)
		err = host_fd_write_all(file, version->bytes, version->size);
	if (err < 0)
		return review_fail(review, err, "make the chosen part of", delta->label);
	*out = (struct merged_file){.mode = S_IFREG | (version->mode & ACCESSPERMS),
				    .size = version->size,
				    .mtime = delta->guest.mtime,
				    .host = move_pointer(&path)};
	return 0;
}

/* Returns false if the part overlaps what the host has changed. */
static bool merge_part(struct review *review, const struct delta *delta, const struct pick *pick,
		       const struct file_version *part, struct file_version *out)
{
	const struct merged_file hosts = delta_host_side(delta_source(delta));
	scoped_file_version host = {0};

	return file_version_read(review, &hosts, &host) &&
	       file_merge(&pick->base, part, &host, out) == MERGE_CLEAN;
}

/*
 * With --merge, the sandbox's file has been merged with the host's by now, if that is possible. If
 * only the part merges, the rest still lacks the host's edits. Its base must lack them too, or
 * applying it later would take them back.
 */
static int deliver(const struct pick *pick, struct review *review, struct delta *delta, bool merges)
{
	const struct file_version part = {(char *)pick->content.data, pick->content.size,
					  pick->mode};
	scoped_file_version merged = {0};
	const bool needs_merge = merges && delta_source(delta)->host.mode;
	const bool is_merged = needs_merge && merge_part(review, delta, pick, &part, &merged);
	const struct file_version *arriving = is_merged ? &merged : &part;
	const int err = store(review, delta, "arriving", arriving, &delta->arriving);
	const bool lacks_hosts_edits = listed_conflict(delta);

	if (is_merged)
		delta->conflict = NULL;
	else if (needs_merge && !delta->conflict)
		delta->conflict = "the chosen hunks overlap what has changed on the host";
	return err < 0 ? err
		       : store(review, delta, "base", lacks_hosts_edits ? &part : arriving,
			       &delta->base_of_rest);
}

int picks_deliver(const struct picks *picks, struct review *review, bool merges)
{
	int err = 0;

	for_each_delta(delta, review) {
		const struct pick *pick = delta->fate == FATE_APPLY ? find(picks, delta) : NULL;

		if (err == 0 && pick && pick->holds && pick->share == SHARE_PART)
			err = deliver(pick, review, delta, merges);
	}
	return err;
}
