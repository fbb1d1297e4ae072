#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"

enum {
	FEW_NAMES = 256,
	UNLINKING_THREADS = 8,
};

int directory_open(struct host_fd parent, const char *name, struct host_fd *out)
{
	return host_fd_open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, out);
}

int directory_make(struct host_fd parent, const char *name, struct host_fd *out)
{
	int err = directory_open(parent, name, out);

	if (err != -ENOENT)
		return err;
	if (mkdirat(parent.raw, name, 0700) < 0 && errno != EEXIST)
		return last_error();
	return directory_open(parent, name, out);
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

bool directory_is_empty(struct host_fd parent, const char *name)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};

	return directory_open(parent, name, &directory) == 0 &&
	       directory_list(directory, &names) == 0 && names.count == 0;
}

static bool is_occupied(int err)
{
	return err == -ENOTEMPTY || err == -EEXIST;
}

/* Removes anything but a directory that has content. */
static int remove_leaf(struct host_fd parent, const char *name)
{
	if (unlinkat(parent.raw, name, 0) == 0 || errno == ENOENT)
		return 0;
	return errno == EISDIR ? (int)checked(unlinkat(parent.raw, name, AT_REMOVEDIR))
			       : last_error();
}

struct clearance {
	struct host_fd directory;
	const struct text_list *names;
	atomic_size_t next;
};

static void *unlink_some(void *self)
{
	struct clearance *clearance = self;

	for (size_t i; (i = clearance->next++) < clearance->names->count;)
		unlinkat(clearance->directory.raw, clearance->names->items[i], 0);
	return NULL;
}

/* Freeing a file's blocks may wait for the disk, so threads overlap that. They report nothing. */
static int list_what_is_left(struct host_fd directory, struct text_list *names)
{
	scoped_list all = {0};
	struct clearance clearance = {directory, &all, 0};
	pthread_t threads[UNLINKING_THREADS];
	size_t count = 0;
	int err = directory_list(directory, &all);

	if (err < 0 || all.count < FEW_NAMES) {
		*names = all;
		all = (struct text_list){0};
		return err;
	}
	while (count < UNLINKING_THREADS &&
	       pthread_create(&threads[count], NULL, unlink_some, &clearance) == 0)
		count++;
	while (count > 0)
		pthread_join(threads[--count], NULL);
	return directory_list(directory, names);
}

/* Moves a directory into `top`, under a number that is free there. */
static int hoist(struct host_fd parent, const char *name, struct host_fd top, uint64_t *number)
{
	int err;

	do
		err = (int)checked(renameat(parent.raw, name, top.raw, decimal(++*number).text));
	while (is_occupied(err) || err == -ENOTDIR);
	return err;
}

static int flatten(struct host_fd top, const char *name, uint64_t *number)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};
	int err = directory_open(top, name, &directory);

	if (err == 0)
		err = list_what_is_left(directory, &names);
	for (size_t i = 0; i < names.count && err == 0; i++) {
		err = remove_leaf(directory, names.items[i]);
		if (is_occupied(err))
			err = hoist(directory, names.items[i], top, number);
	}
	return err < 0 ? err : remove_leaf(top, name);
}

/* Deeper directories move up as their parents go, so depth costs no stack and no descriptors. */
int directory_clear(struct host_fd directory)
{
	uint64_t number = 0;

	for (;;) {
		scoped_list names = {0};
		int err = directory_list(directory, &names);

		for (size_t i = 0; i < names.count && err == 0; i++) {
			err = remove_leaf(directory, names.items[i]);
			if (is_occupied(err))
				err = flatten(directory, names.items[i], &number);
		}
		if (err < 0 || names.count == 0)
			return err;
	}
}

int directory_remove(struct host_fd parent, const char *name)
{
	scoped_fd directory = HOST_FD_NONE;
	int err = remove_leaf(parent, name);

	if (!is_occupied(err))
		return err;
	err = directory_open(parent, name, &directory);
	if (err == 0)
		err = directory_clear(directory);
	return err < 0 ? err : remove_leaf(parent, name);
}

int directory_mark_in_use(struct host_fd directory)
{
	return (int)checked(fcntl(directory.raw, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}));
}

bool directory_is_in_use(struct host_fd directory)
{
	struct flock probe = {.l_type = F_WRLCK};

	return fcntl(directory.raw, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}
