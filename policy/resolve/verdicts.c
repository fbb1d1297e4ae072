#include "policy/resolve/verdicts.h"

#include <fcntl.h>
#include <time.h>

#include "base/scoped.h"
#include "policy/git/ignore.h"
#include "policy/withhold/secret_names.h"

enum {
	COARSEST_CLOCK = 2 /* seconds, on FAT */
};

struct verdicts {
	const struct layout *layout;
	struct withhold_rule rule;
	struct git_client git;
	bool knows_project;
	atomic_bool links_have_expired;
};

struct verdicts *verdicts_new(const struct layout *layout)
{
	struct verdicts *verdicts = must_have(calloc(1, sizeof(*verdicts)));

	verdicts->layout = layout;
	withhold_rule_init(&verdicts->rule, &layout->deny_rules, git_client_read_committed,
			   &verdicts->git);
	verdicts->rule.dotenv = layout->dotenv;
	verdicts->rule.links.notes_place = layout->link_notes;
	verdicts->rule.links.other_trees = &layout->named_trees;
	return verdicts;
}

void verdicts_free(struct verdicts **owner)
{
	scoped_free struct verdicts *verdicts = move_pointer(owner);

	git_client_close(&verdicts->git);
	withhold_rule_free(&verdicts->rule);
}

/* The supervisor is exposed to guests, so what it asks about has to be in view. */
static bool is_in_view(const struct layout *layout, const char *path)
{
	return path[0] == '/' && !strstr(path, "/../") && layout_shows(layout, path);
}

static enum verdict judge(struct verdicts *verdicts, const char *path, struct host_fd file,
			  struct wire_writer *copy)
{
	const struct layout *layout = verdicts->layout;
	const struct view_part *part = layout_part_at(layout, path);

	if (!is_in_view(layout, path) || layout_denying_rule(layout, path))
		return VERDICT_DENIED;

	const bool in_project = part->kind == VIEW_TARGET || part->kind == VIEW_REPOSITORY;

	return withhold_rule_judge(
		&verdicts->rule,
		&(struct withhold_subject){path, file, in_project ? NULL : part->path}, copy);
}

/* Whether another change to the file would show in its ctime. */
static bool has_settled(struct host_fd file)
{
	struct stat status;

	return fstat(file.raw, &status) == 0 && time(NULL) > status.st_ctime + COARSEST_CLOCK;
}

struct verdict_answer verdicts_judge(struct verdicts *verdicts, const char *path,
				     struct host_fd file, struct wire_writer *copy)
{
	if (git_ignore_read(verdicts->layout, &verdicts->git, path, copy))
		return (struct verdict_answer){.verdict = VERDICT_SNAPSHOT};

	const bool is_settled = has_settled(file);
	const enum verdict verdict = judge(verdicts, path, file, copy);

	/* The other verdicts depend on what is committed, too. */
	return (struct verdict_answer){.verdict = verdict,
				       .lasts = is_settled && verdict <= VERDICT_SNAPSHOT};
}

static void survey(struct verdicts *verdicts, const char *directory, struct file_ids *found)
{
	const char *target = verdicts->layout->target;

	if (target && text_equal(directory, target) && !verdicts->knows_project) {
		verdicts->knows_project = true;
		withhold_rule_survey_project(&verdicts->rule, directory, found);
	} else {
		withhold_rule_survey(&verdicts->rule, directory, found);
	}
}

static bool await_links(struct verdicts *verdicts, const char *path, struct file_ids *found)
{
	return withhold_rule_await_links(&verdicts->rule, verdicts->layout->target, path, found);
}

bool verdicts_survey(struct verdicts *verdicts, const char *path, struct file_ids *found)
{
	struct stat status = {0};

	if (atomic_exchange(&verdicts->links_have_expired, false))
		link_survey_expire(&verdicts->rule.links);
	if (!is_in_view(verdicts->layout, path) ||
	    layout_part_at(verdicts->layout, path)->kind == VIEW_FILE)
		return true;
	lstat(path, &status);
	/* The host's Git is always changing its own files. */
	link_survey_check(&verdicts->rule.links,
			  secret_is_ruled_out(path) ? (struct timespec){0} : status.st_ctim);
	if (!S_ISDIR(status.st_mode))
		return await_links(verdicts, path, found);
	survey(verdicts, path, found);
	return true;
}

bool verdicts_know_all_links(const struct verdicts *verdicts)
{
	return verdicts->rule.links.state == SURVEY_DONE;
}

void verdicts_expire_links(struct verdicts *verdicts)
{
	verdicts->links_have_expired = true;
}

void verdicts_cancel(struct verdicts *verdicts)
{
	verdicts->rule.is_cancelled = true;
}

static void survey_way_to(struct verdicts *verdicts, const char *path)
{
	for (scoped_free char *directory = path_parent(path);
	     is_in_view(verdicts->layout, directory) && !text_equal(directory, "/");
	     text_replace(&directory, path_parent(directory)))
		survey(verdicts, directory, NULL);
}

const char *verdicts_offer(const struct layout *layout, const char *path)
{
	__attribute__((cleanup(verdicts_free))) struct verdicts *verdicts = verdicts_new(layout);

	if (layout->dotenv.mode != DOTENV_DENY || !is_in_view(layout, path) ||
	    layout_part_at(layout, path)->kind == VIEW_SYSTEM)
		return "";
	survey_way_to(verdicts, path);
	return withhold_rule_is_dotenv(&verdicts->rule, path)
		       ? "give it a stand-in with --dotenv masked, or "
		       : "";
}

enum verdict verdicts_predict(const struct layout *layout, const struct resolution *resolution)
{
	__attribute__((cleanup(verdicts_free))) struct verdicts *verdicts = verdicts_new(layout);
	scoped_writer copy = {0};
	scoped_fd file = HOST_FD_NONE;

	for (size_t i = 0; i < resolution->links.count; i++)
		survey_way_to(verdicts, resolution->links.items[i]);
	survey_way_to(verdicts, resolution->end);
	if (is_in_view(layout, resolution->end) &&
	    layout_part_at(layout, resolution->end)->kind != VIEW_SYSTEM)
		await_links(verdicts, resolution->end, NULL);
	if (host_fd_open(resolution->end, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, &file) < 0)
		return VERDICT_DENIED;
	return judge(verdicts, resolution->end, file, &copy);
}
