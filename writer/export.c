#include "writer/export.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random_word.h"
#include "cli/say.h"
#include "policy/risk/dependencies.h"
#include "policy/risk/risky_names.h"
#include "state/undo_history.h"
#include "writer/attributes.h"
#include "writer/copy.h"
#include "writer/identity.h"
#include "writer/saved.h"

static bool is_risky(const struct write_grant *grant, const struct export_item *item,
		     const char *path)
{
	const bool is_link = S_ISLNK(item->source.mode);
	const char *text = item->source.text;

	if (is_link && link_leaves(grant->destination, path, text) &&
	    !(grant->takes_dependencies && dependencies_is_interpreter_link(item->label, text)))
		return true;
	return grant->takes_dependencies
		       ? dependencies_risk(grant->risk_top, path, item->label, is_link)
		       : risk_of_path(grant->risk_top, path, is_link, false);
}

static int check_item(struct project *project, const struct export_item *item, const char *path)
{
	const struct write_grant *grant = &project->grant;
	const mode_t mode = item->source.mode;
	const bool is_allowed = globs_cover(&project->allowed, item->label, S_ISDIR(mode));

	if (!path_is_plain(path) || (!S_ISDIR(mode) && !path_below(path, grant->destination)) ||
	    path_within(path, project->site.state_path))
		return project_refuse(project, path, "it lies outside the destination");
	if (S_ISDIR(mode))
		return 0;
	if (!project_offers(project, &item->source, is_allowed))
		return project_refuse(project, path, "its content has no proper source");
	if (!is_allowed && is_risky(grant, item, path))
		return project_refuse(project, path,
				      "it is risky, and --allow-risky does not name it");
	return 0;
}

static void choose_draft_name(struct export_run *run)
{
	scoped_free char *word = random_word();

	text_replace(&run->draft_name, text_format(".cordon-export-%s" HELD_SUFFIX, word));
}

/* `before` is what was there when its copy was saved. The old file now has the draft's name. */
static int retire_old(struct export_run *run, const struct export_item *item, const char *path,
		      struct path_at old, const struct identity *before)
{
	scoped_free char *parent = path_parent(path);
	scoped_free char *draft = path_join(parent, old.name);
	const bool is_open = is_open_for_writing(old);
	const struct identity now = identity_at(old);
	int result = 0;

	if (is_open || !identity_holds(before, &now))
		result = (is_open ? saved_link : saved_copy)(run->saved, draft, item->label);
	if (result >= 0 && !S_ISDIR(now.mode)) {
		if (result > 0)
			say("the host is writing to '%s'; its version is in %s", path, run->saved);
		run->saved_count += (size_t)result;
		return (int)checked(unlinkat(old.directory.raw, old.name, 0));
	}
	say("the host is writing to '%s'; its version is now '%s'", path, draft);
	choose_draft_name(run);
	return 0;
}

static int replace_file(struct export_run *run, const struct export_item *item, const char *path,
			const struct identity *before)
{
	scoped_free char *parent = path_parent(path);
	scoped_fd file = HOST_FD_NONE;
	struct path_at at;
	int err = walker_make_way(&run->walker, path, &at);

	if (err < 0)
		return err;

	const struct path_at draft = {at.directory, run->draft_name};
	const int raw = at.directory.raw;

	err = copy_make(&run->sources, &item->source, draft,
			(struct inheritance){S_ISREG(before->mode) ? path : NULL, &run->sources,
					     attributes_have_default_acl(&run->sources, parent)},
			&file);
	if (err == 0 && renameat2(raw, draft.name, raw, at.name, RENAME_EXCHANGE) == 0)
		return retire_old(run, item, path, draft, before);
	if (err == 0)
		err = (int)checked(renameat(raw, draft.name, raw, at.name));
	if (err < 0)
		unlinkat(raw, draft.name, 0);
	return err;
}

/* That nothing is lost by overwriting it is not taken on trust. */
static bool has_same_content(struct export_run *run, const struct export_item *item,
			     const char *path)
{
	struct path_at here;
	struct path_at there;

	if (item->differs || !item->source.path ||
	    walker_find(&run->sources, item->source.path, &here) < 0 ||
	    walker_find(&run->walker, path, &there) < 0)
		return false;

	const uint64_t fingerprint = fingerprint_at(here);

	return fingerprint && fingerprint == fingerprint_at(there);
}

static int copy_file(struct export_run *run, const struct export_item *item, const char *path)
{
	struct statx status;
	int result = walker_stat(&run->walker, path, &status);
	const struct identity before = identity_of(&status);

	if (result == 0 && S_ISDIR(status.stx_mode))
		return -EISDIR;
	if (result == 0 && status.stx_mode && !has_same_content(run, item, path))
		result = saved_copy(run->saved, path, item->label);
	if (result > 0 && run->saved_count++ == 0)
		say("saving what is overwritten in %s", run->saved);
	if (S_ISREG(item->source.mode) && item->differs)
		stamps_add(&run->stamps, path, item->order);
	return result < 0 ? result : replace_file(run, item, path, &before);
}

static int make_directory(struct export_run *run, const char *path)
{
	scoped_free char *inside = path_join(path, "");
	struct path_at at;

	return walker_make_way(&run->walker, inside, &at);
}

int export_write(struct export_run *run, struct project *project, const struct export_item *item)
{
	const char *destination = project->grant.destination;
	scoped_free char *path = text_equal(item->label, ".") ? text_copy(destination)
							      : path_join(destination, item->label);
	const int err = check_item(project, item, path);

	if (err < 0)
		return err;
	if (!run->saved) {
		run->saved = saved_directory(project->site.state_path, project->site.sandbox_name);
		choose_draft_name(run);
	}
	return S_ISDIR(item->source.mode) ? make_directory(run, path) : copy_file(run, item, path);
}

/* Something may have been built from what is overwritten. A mere copy keeps its time. */
int export_end(struct export_run *run, struct project *project)
{
	if (run->saved_count == 0)
		return 0;

	const int err = saved_sync(run->saved);

	if (err < 0)
		return project_fail(project, err, "sync", run->saved);
	stamps_give(&run->stamps, &run->walker);
	return 0;
}

void export_run_free(struct export_run *run)
{
	free(run->saved);
	free(run->draft_name);
	walker_reset(&run->walker);
	walker_reset(&run->sources);
	stamps_free(&run->stamps);
}
