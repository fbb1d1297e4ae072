#include "state/review_client.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/say.h"

static json_t *summarize(const struct sandbox *sandbox, struct helper_bounds bounds,
			 bool *is_unsettled)
{
	scoped_free char *output = NULL;

	if (helper_run_within((char *[]){"review", REVIEW_SUMMARY, sandbox->path, NULL}, bounds,
			      &output) != 0)
		return NULL;

	json_t *summary = json_loads(output, 0, NULL);

	*is_unsettled = json_object_del(summary, REVIEW_UNSETTLED) == 0;
	return summary;
}

json_t *review_summary(const struct sandbox *sandbox)
{
	bool is_unsettled;

	return summarize(sandbox, (struct helper_bounds){0}, &is_unsettled);
}

json_t *review_settle(const struct sandbox *sandbox, struct helper_bounds bounds)
{
	bool is_unsettled = false;
	json_t *summary = summarize(sandbox, bounds, &is_unsettled);

	if (is_unsettled && (sandbox->info.named || summary_count(summary, "total") > 0))
		helper_run((char *[]){"review", REVIEW_SETTLE, sandbox->path, NULL}, NULL);
	return summary;
}

bool review_host_has_moved(const struct sandbox *sandbox)
{
	scoped_free char *output = NULL;

	return helper_run((char *[]){"review", REVIEW_CHECK_HOST, sandbox->path, NULL}, &output) ==
		       0 &&
	       *output;
}

char *review_advise_on_sync(const struct sandbox *sandbox)
{
	return text_format(
		"the host has moved on since sandbox %s began to use Git, so Git in there "
		"takes the host's new commits for edits; 'cordon sync %s' brings them in",
		sandbox->name, sandbox->name);
}

json_int_t summary_count(const json_t *summary, const char *kind)
{
	return json_integer_value(json_object_get(summary, kind));
}

bool summary_is_only_ignored(const json_t *summary)
{
	return summary_count_outside(summary) == 0 && summary_count(summary, "damaged") == 0 &&
	       summary_count(summary, "total") ==
		       summary_count(summary, "ignored") + summary_count(summary, "bookkeeping");
}

char *summary_describe(const json_t *summary)
{
	static const struct {
		const char *kind;
		const char *words;
	} counts[] = {
		{"added", "added"},
		{"modified", "modified"},
		{"deleted", "deleted"},
		{"renamed", "renamed"},
		{"git", "in .git"},
		{"ignored", "ignored"},
		{"bookkeeping", "of an agent's own"},
		{"in_worktrees", "in an agent's worktree"},
		{"risky", "risky"},
		{"outside", "written outside the target"},
		{"removed_outside", "removed outside the target"},
	};
	char *text = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		json_int_t count = summary_count(summary, counts[i].kind);

		if (count > 0)
			text_replace(&text, text_format("%s%s%lld %s", text ? text : "",
							text ? ", " : "", count, counts[i].words));
	}
	return text ? text : text_copy("none");
}

/* A new directory that is not in the project if that can be had, and that needs no quotes. */
static char *suggest_destination(const struct sandbox *sandbox)
{
	scoped_free char *beside = sandbox->info.target ? path_parent(sandbox->info.target) : NULL;
	const char *const places[] = {beside, getenv("HOME")};

	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		if (!places[i] || places[i][0] != '/' || access(places[i], W_OK) < 0)
			continue;

		scoped_free char *name = text_format("cordon-%s", sandbox->name);
		scoped_free char *path = path_join(places[i], name);
		scoped_free char *word = escape_shell_word(path);

		if (text_equal(word, path))
			return move_pointer(&path);
	}
	return text_format("cordon-%s", sandbox->name);
}

char *review_advise_on_outside(const struct sandbox *sandbox, size_t files)
{
	if (files == 0)
		return text_format(
			"apply removes nothing outside the target, so the host keeps what "
			"sandbox %s removed there",
			sandbox->name);

	scoped_free char *destination = suggest_destination(sandbox);

	return text_format(
		"apply leaves out the %zu file%s written outside the target; copy %s with "
		"'cordon export %s --outside %s'",
		files, files == 1 ? "" : "s", files == 1 ? "it" : "them", sandbox->name,
		destination);
}

json_int_t summary_count_outside(const json_t *summary)
{
	return summary_count(summary, "outside") + summary_count(summary, "removed_outside");
}

void summary_say_outside(const json_t *summary, const struct sandbox *sandbox)
{
	if (summary_count_outside(summary) == 0)
		return;

	scoped_free char *advice =
		review_advise_on_outside(sandbox, (size_t)summary_count(summary, "outside"));

	say("%s", advice);
}

bool review_was_interrupted(const struct sandbox *sandbox)
{
	return faccessat(sandbox->directory.raw, "apply", F_OK, 0) == 0;
}

int review_recover(struct sandbox *sandbox)
{
	if (!review_was_interrupted(sandbox))
		return 0;
	if (helper_run((char *[]){"review", REVIEW_RECOVER, sandbox->path, NULL}, NULL) != 0)
		return -ECANCELED;
	return sandbox_lock(sandbox, false);
}

int review_export(const struct sandbox *sandbox, const char *request)
{
	scoped_free char *glob = text_copy(request);
	char *directory = strrchr(glob, ':');

	*directory++ = '\0';

	int status = helper_run(
		(char *[]){"review", REVIEW_EXPORT_FROM, sandbox->path, glob, directory, NULL},
		NULL);

	return status == 0 ? 0 : -ECANCELED;
}
