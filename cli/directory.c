#include "cli/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <unistd.h>

int directory_open(struct host_fd parent, const char *name, struct host_fd *out)
{
	return host_fd_open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, out);
}

int directory_list(struct host_fd directory, struct text_list *names)
{
	alignas(struct dirent64) char buffer[8192];

	if (lseek(directory.raw, 0, SEEK_SET) < 0)
		return last_error();
	for (;;) {
		ssize_t size = getdents64(directory.raw, buffer, sizeof(buffer));

		if (size <= 0)
			return (int)checked(size);
		for (ssize_t offset = 0; offset < size;) {
			const struct dirent64 *entry = (const void *)(buffer + offset);

			if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
				text_list_add(names, text_copy(entry->d_name));
			offset += entry->d_reclen;
		}
	}
}

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it. */
static int remove_entry(struct host_fd parent, const char *name, int depth)
{
	scoped_fd directory = HOST_FD_NONE;

	if (unlinkat(parent.raw, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return last_error();
	if (unlinkat(parent.raw, name, AT_REMOVEDIR) == 0)
		return 0;

	int err = depth > 0 ? directory_open(parent, name, &directory) : last_error();

	if (err == 0)
		err = directory_clear(directory, depth - 1);
	return err < 0 ? err : (int)checked(unlinkat(parent.raw, name, AT_REMOVEDIR));
}

int directory_clear(struct host_fd directory, int depth)
{
	scoped_list names = {0};
	int err = directory_list(directory, &names);

	for (size_t i = 0; i < names.count && err == 0; i++)
		err = remove_entry(directory, names.items[i], depth);
	return err;
}
/* NOLINTEND(misc-no-recursion) */
