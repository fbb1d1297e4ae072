#include "image/entry_path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"

enum {
	MOST_ATTEMPTS = 1000
};

bool entry_path_split(const char *path, struct text_list *names)
{
	scoped_free char *copy = text_copy(path);
	char *rest = NULL;

	if (strlen(path) >= PATH_MAX - 2)
		return false;
	for (char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		if (!text_equal(name, "."))
			text_list_add(names, text_copy(name));
	return !text_list_has(names, "..");
}

/* Opens the directory of the first `count` names. */
static int open_within(struct host_fd root, const struct text_list *names, size_t count,
		       uint64_t resolve, struct host_fd *out)
{
	const struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
				     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_XDEV | resolve};
	char path[PATH_MAX + 2] = ".";
	char *end = path + 1;
	int err = -EAGAIN;

	for (size_t i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, "/"), names->items[i]);
	/*
	 * A rename anywhere on the host makes the kernel give up on a link with `..`; openat2(2).
	 */
	for (int attempt = 0; err == -EAGAIN && attempt < MOST_ATTEMPTS; attempt++)
		err = host_fd_adopt(syscall(SYS_openat2, root.raw, path, &how, sizeof(how)), out);
	return err;
}

int entry_path_find_directly(struct host_fd root, const struct text_list *names,
			     struct host_fd *out)
{
	return open_within(root, names, names->count - 1, RESOLVE_NO_SYMLINKS, out);
}

int entry_path_find(struct host_fd root, const struct text_list *names, struct host_fd *out)
{
	return open_within(root, names, names->count - 1, 0, out);
}

int entry_path_make(struct host_fd root, const struct text_list *names, size_t *made,
		    struct host_fd *out)
{
	int err = entry_path_find(root, names, out);

	if (err != -ENOENT)
		return err;
	for (size_t depth = 0; depth + 1 < names->count; depth++) {
		scoped_fd parent = HOST_FD_NONE;

		err = open_within(root, names, depth, 0, &parent);
		if (err < 0)
			return err;
		if (mkdirat(parent.raw, names->items[depth], 0755) == 0)
			++*made;
		else if (errno != EEXIST)
			return last_error();
	}
	return entry_path_find(root, names, out);
}
