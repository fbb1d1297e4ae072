/*
 * No path leaves the tree, through whatever links earlier paths have made: none names the root
 * itself, nothing can be made in the root, and `..` is always followed by a plain name.
 */
#include <limits.h>
#include <string.h>

#include "tests/fuzz/calls/calls.h"

static const char *const tops[] = {"project", "project", "shown", "outside", "home/.ssh"};
static const char *const directories[] = {"dir",   "dir",  "dir",      "dir/sub", "dirlink",
					  "empty", "a",	   "b",	       "out",	  "loop",
					  ".",	   ".git", ".git/refs"};
static const char *const names[] = {
	"a",	   "a",	     "a",     "b",	"b",	"c",	   "file",   "file",   "twin",
	"dir",	   "sub",    "inner", "empty",	"link", "dirlink", "loop",   "socket", "fifo",
	"program", "script", ".env",  ".npmrc", "vars", ".",	   "id_rsa",
};
/* The first change to one of these takes a snapshot of them all. */
static const char *const gits[] = {".git",	".git/HEAD",   ".git/index",	 ".git/index.lock",
				   ".git/refs", ".git/refs/a", ".git/objects/ab"};

static char *put_start(struct dice *dice, char *next)
{
	if (!one_in(dice, 5))
		return next;
	next = stpcpy(next, one_in(dice, 2) ? dice->board->root : "..");
	return stpcpy(stpcpy(stpcpy(next, "/"), PICK(dice, tops)), "/");
}

/* About as long as a path may be, or far longer. */
static char *put_endless(struct dice *dice, const char *start, char *next)
{
	const char *piece = PICK(dice, ((const char *const[]){"./", "./", "a/", "../project/"}));
	ptrdiff_t length = one_in(dice, 4) ? 2 * PATH_MAX - 512 : PATH_MAX - below(dice, 16);

	while (next - start < length)
		next = stpcpy(next, piece);
	return next;
}

static char *put_long_name(struct dice *dice, char *next)
{
	size_t length = NAME_MAX + below(dice, 2);

	return (char *)memset(next, 'x', length) + length;
}

uint64_t any_path(struct dice *dice)
{
	char path[2 * PATH_MAX];
	char *next = put_start(dice, path);

	if (one_in(dice, 24))
		return place_name(dice, "", 1);
	for (int depth = 0; depth < 4 && one_in(dice, 4); depth++)
		next = stpcpy(stpcpy(next, PICK(dice, directories)), one_in(dice, 8) ? "//" : "/");
	if (one_in(dice, 100))
		next = put_endless(dice, path, next);
	if (one_in(dice, 50))
		next = put_long_name(dice, next);
	else
		next = stpcpy(next, one_in(dice, 16) ? PICK(dice, gits) : PICK(dice, names));
	next = stpcpy(next, one_in(dice, 16) ? "/" : "");
	return place_name(dice, path, (size_t)(next - path) + 1);
}
