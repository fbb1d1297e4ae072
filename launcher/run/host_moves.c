#include "launcher/run/host_moves.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/scoped.h"
#include "base/stat.h"
#include "cli/say.h"
#include "layer/journal.h"
#include "state/review_client.h"

struct host_moves host_moves_begin(const struct sandbox *sandbox)
{
	struct stat journal;

	if (!sandbox->info.target)
		return (struct host_moves){0};
	return (struct host_moves){
		sandbox, .checked = fstatat(sandbox->directory.raw, JOURNAL_NAME, &journal, 0) == 0
					    ? journal.st_mtim
					    : file_time_now()};
}

/* Whatever moves HEAD writes one of these, and `git status` none. */
static struct timespec last_move(const struct info *info)
{
	static const char *const names[] = {"HEAD", "logs/HEAD", "reftable/tables.list"};
	scoped_free char *git_dir =
		info->git_dir ? text_copy(info->git_dir) : path_join(info->target, ".git");
	struct timespec latest = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		scoped_free char *path = path_join(git_dir, names[i]);
		struct stat status;

		if (stat(path, &status) == 0 && later_time(status.st_ctim, latest))
			latest = status.st_ctim;
	}
	return latest;
}

void host_moves_check(struct host_moves *moves)
{
	if (!moves->sandbox)
		return;

	const struct timespec latest = last_move(&moves->sandbox->info);

	if (later_time(moves->checked, latest) || same_time(latest, moves->latest))
		return;
	moves->latest = latest;
	if (review_host_has_moved(moves->sandbox)) {
		scoped_free char *advice = review_advise_on_sync(moves->sandbox);

		say("%s", advice);
	}
}
