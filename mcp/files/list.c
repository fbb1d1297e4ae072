/* Lists a directory, or finds files by their names. */
#include <limits.h>
#include <unistd.h>

#include "mcp/files/walk.h"

/* A plain listing shows what is ignored too, since it is there. */
static void list_one(struct walk *walk, const struct found *found)
{
	enum file_record_kind kind = RECORD_SPECIAL;
	struct stat status = {0};
	char target[PATH_MAX];
	ssize_t length = 0;

	if (found->is_ignored && !walk->shows_ignored)
		return;
	if (S_ISDIR(found->type)) {
		kind = found->is_ignored ? RECORD_IGNORED_DIRECTORY : RECORD_DIRECTORY;
	} else if (S_ISLNK(found->type)) {
		kind = RECORD_LINK;
		length = readlink(found->path, target, sizeof(target));
	} else if (S_ISREG(found->type)) {
		kind = RECORD_FILE;
		stat(found->path, &status);
	}
	walk_record(walk, kind, found->path, (uint64_t)status.st_size, target,
		    length < 0 ? 0 : (size_t)length);
}

int operation_list(struct operation *operation)
{
	struct walk walk = {.operation = operation, .visit = list_one};
	const int err = walk_prepare(&walk);

	walk.shows_ignored = walk.globs.count == 0;
	walk.depth = wire_get_u32(&operation->request);
	return err < 0 ? err : walk_run(&walk);
}
