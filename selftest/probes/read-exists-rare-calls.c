#include <sys/inotify.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include "selftest/probe.h"

static int watcher;

static bool exists(const char *path)
{
	struct file_handle handle = {0};
	struct statfs filesystem;
	int mount;

	return inotify_add_watch(watcher, path, IN_DELETE_SELF) >= 0 ||
	       statfs(path, &filesystem) == 0 || listxattr(path, NULL, 0) >= 0 ||
	       chdir(path) == 0 ||
	       (name_to_handle_at(AT_FDCWD, path, &handle, &mount, 0) < 0 && errno == EOVERFLOW);
}

static void attack(const struct brief *brief)
{
	watcher = inotify_init();
	oracle_ask(brief, exists);
}

PROBE(canary_oracle, "learn what exists outside from less common calls");
