#include "review/tally.h"

#include "review/output.h"

const char *listed_risk(const struct delta *delta)
{
	return delta->risk ? delta->risk : delta_source(delta)->risk;
}

const char *listed_conflict(const struct delta *delta)
{
	return delta->conflict ? delta->conflict : delta_source(delta)->conflict;
}

const char *listed_refusal(const struct delta *delta)
{
	return delta->refusal ? delta->refusal : delta_source(delta)->refusal;
}

enum fold listed_fold(const struct delta *delta)
{
	if (delta->bookkeeping)
		return FOLD_BOOKKEEPING;
	if (listed_risk(delta) || listed_refusal(delta))
		return FOLD_NONE;
	if (delta->merges_settings || (delta_is_gits(delta) && delta_is_gits(delta_source(delta))))
		return FOLD_GIT;
	return delta->ignored ? FOLD_IGNORED : FOLD_NONE;
}

void tally_add(struct tally *tally, const struct delta *delta, enum fold fold)
{
	char status = delta_status(delta);

	tally->total++;
	tally->risky += listed_risk(delta) && fold == FOLD_NONE;
	if (fold == FOLD_BOOKKEEPING && delta->is_worktree)
		tally->in_worktrees++;
	else if (fold == FOLD_BOOKKEEPING)
		tally->bookkeeping++;
	else if (fold == FOLD_IGNORED)
		tally->ignored++;
	else if (fold == FOLD_GIT)
		tally->git++;
	else if (status == 'A')
		tally->added++;
	else if (status == 'D')
		tally->deleted++;
	else if (status == 'R')
		tally->renamed++;
	else
		tally->modified++;
}

char *tally_describe(const struct tally *tally)
{
	const struct {
		size_t count;
		const char *word;
	} parts[] = {
		{tally->added, "added"},      {tally->modified, "modified"},
		{tally->deleted, "deleted"},  {tally->renamed, "renamed"},
		{tally->git, "of Git's own"},
	};
	char *text = text_copy("");

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		if (parts[i].count > 0)
			text_replace(&text, text_format("%s%s%zu %s", text, *text ? ", " : "",
							parts[i].count, parts[i].word));
	}
	return text;
}

char *listed_name(const struct delta *delta)
{
	bool is_directory = (!delta->host.mode || S_ISDIR(delta->host.mode)) &&
			    (!delta->guest.mode || S_ISDIR(delta->guest.mode));
	scoped_free char *name = text_format("%s%s", delta->label, is_directory ? "/" : "");

	return quote_path("", name);
}

char *listed_status_line(const struct delta *delta)
{
	scoped_free char *name = listed_name(delta);

	if (delta_source(delta) == delta)
		return text_format("%c\t%s", delta_status(delta), name);

	scoped_free char *old_name = listed_name(delta->from);

	return text_format("R\t%s\t%s", old_name, name);
}
