#include "review/walker.h"

struct baseline baseline_of(const struct statx *status)
{
	return (struct baseline){
		.mode = status->stx_mode,
		.inode = status->stx_ino,
		.size = status->stx_size,
		.mtime = time_of(status->stx_mtime),
		.ctime = time_of(status->stx_ctime),
	};
}

bool baseline_same_content(const struct baseline *left, const struct baseline *right)
{
	return (left->mode & S_IFMT) == (right->mode & S_IFMT) && left->inode == right->inode &&
	       left->size == right->size && same_time(left->mtime, right->mtime);
}

bool baseline_holds(const struct baseline *then, const struct baseline *now)
{
	if (!then)
		return now->mode == 0;
	return baseline_same_content(then, now) && same_time(then->ctime, now->ctime);
}
