/*
 * fileops SEED STEPS [links]: makes random file operations in the current directory and prints each
 * result. On equal trees one seed makes the same calls. No link that it makes leads out of the
 * tree. With `links` it makes hard links too.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"

#define ONE_OF(array) ((array)[below(ARRAY_LENGTH(array))])

struct path {
	char text[1024];
};

static const char *const names[] = {"a", "b", "c", "d", "e f", "\n\xff*"};
static int held[] = {-1, -1};
static bool makes_links;

static unsigned below(size_t limit)
{
	return (unsigned)((size_t)lrand48() % limit);
}

static struct path join(struct path path, const char *name)
{
	size_t length = strlen(path.text);

	snprintf(path.text + length, sizeof(path.text) - length, "/%s", name);
	return path;
}

static int is_child(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Returns how many. The caller frees them with free_list(). */
static int list(const struct path *path, struct dirent ***entries)
{
	int count = scandir(path->text, entries, is_child, alphasort);

	if (count < 0)
		*entries = NULL;
	return count < 0 ? 0 : count;
}

static void free_list(struct dirent **entries, int count)
{
	while (count > 0)
		free(entries[--count]);
	free(entries);
}

/* Mostly something that exists, which may be reached through a link. */
static struct path old_path(void)
{
	struct path path = {"."};

	do {
		struct dirent **entries;
		int count = list(&path, &entries);

		if (count > 0)
			path = join(path, entries[below((size_t)count)]->d_name);
		free_list(entries, count);
		if (count == 0)
			break;
	} while (below(4) != 0);
	return path.text[1] ? path : join(path, ONE_OF(names));
}

/* A name beside or below something that exists. It may be taken. */
static struct path new_path(void)
{
	struct path path = old_path();
	struct stat status;

	if (below(3) == 0 ||
	    (stat(path.text, &status) == 0 && !S_ISDIR(status.st_mode) && below(8)))
		*strrchr(path.text, '/') = '\0';
	return join(path, ONE_OF(names));
}

static struct path any_path(void)
{
	return below(2) ? old_path() : new_path();
}

static int report(const char *call, const char *path, const char *other, long result)
{
	printf("%s %s %s: %s\n", call, path, other, result < 0 ? strerrorname_np(errno) : "ok");
	return (int)result;
}

/* The owner can always read, as cordon cannot open a host file that its user cannot. */
static mode_t any_mode(bool directory)
{
	static const mode_t of_files[] = {0644, 0644, 0600, 0755, 0444, 0400};
	static const mode_t of_directories[] = {0755, 0755, 0755, 0700, 0775, 01777, 0555};

	return directory ? ONE_OF(of_directories) : ONE_OF(of_files);
}

static void write_to(int fd)
{
	static const off_t offsets[] = {0, 0, 0, 3, 10000};
	char text[16];
	int length = snprintf(text, sizeof(text), "%u\n", below(20));

	report("pwrite", "", "", pwrite(fd, text, (size_t)length, ONE_OF(offsets)));
}

static int open_any(void)
{
	static const int flags[] = {O_CREAT,  O_CREAT | O_TRUNC,    O_CREAT | O_EXCL,  O_TRUNC,
				    O_APPEND, O_CREAT | O_NOFOLLOW, O_CREAT | O_APPEND};
	struct path path = any_path();
	mode_t mode = any_mode(false);

	return report("open", path.text, "", open(path.text, O_RDWR | ONE_OF(flags), mode));
}

static void do_write(void)
{
	int fd = open_any();

	if (fd < 0)
		return;
	if (below(5) != 0)
		write_to(fd);
	close(fd);
}

/* A descriptor that stays open while its file is renamed, replaced or removed. */
static void do_held(void)
{
	int *fd = &ONE_OF(held);

	if (*fd < 0)
		*fd = open_any();
	else if (below(3) != 0)
		write_to(*fd);
	else
		report("fchmod", "", "", fchmod(*fd, any_mode(false)));
}

static void do_truncate(void)
{
	struct path path = old_path();

	report("truncate", path.text, "", truncate(path.text, below(2) ? below(9) : 5000));
}

static void do_mkdir(void)
{
	struct path path = new_path();

	report("mkdir", path.text, "", mkdir(path.text, any_mode(true)));
}

static void do_symlink(void)
{
	static const char *const texts[] = {"a", "b", "c/a", "d/", ".", "missing"};
	struct path path = new_path();

	report("symlink", path.text, "", symlink(ONE_OF(texts), path.text));
}

static void do_link(void)
{
	struct path from = old_path();
	struct path to = new_path();

	if (makes_links)
		report("link", from.text, to.text, link(from.text, to.text));
}

static void do_rename(void)
{
	static const unsigned flags[] = {0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE};
	struct path from = old_path();
	struct path to = any_path();
	unsigned flag = ONE_OF(flags);

	report(flag == RENAME_EXCHANGE ? "exchange" : "rename", from.text, to.text,
	       renameat2(AT_FDCWD, from.text, AT_FDCWD, to.text, flag));
}

static void do_remove(void)
{
	struct path path = old_path();

	if (report("unlink", path.text, "", unlink(path.text)) < 0)
		report("rmdir", path.text, "", rmdir(path.text));
}

static void do_chmod(void)
{
	struct path path = old_path();
	struct stat status;
	bool directory = stat(path.text, &status) == 0 && S_ISDIR(status.st_mode);

	report("chmod", path.text, "", chmod(path.text, any_mode(directory)));
}

static void do_touch(void)
{
	struct path path = old_path();

	report("touch", path.text, "", utimensat(AT_FDCWD, path.text, NULL, AT_SYMLINK_NOFOLLOW));
}

static uint32_t checksum_of(const char *path)
{
	unsigned char bytes[16384];
	uint32_t sum = 0;
	int fd = open(path, O_RDONLY);
	ssize_t size = fd < 0 ? -1 : read(fd, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < size; i++)
		sum = sum * 31 + bytes[i];
	if (fd >= 0)
		close(fd);
	return size < 0 ? (uint32_t)-errno : sum;
}

/* NOLINTBEGIN(misc-no-recursion): the tree is no deeper than the steps that made it. */
static void for_children(const struct path *path, void (*visit)(struct path))
{
	struct dirent **entries;
	int count = list(path, &entries);

	for (int i = 0; i < count; i++)
		visit(join(*path, entries[i]->d_name));
	free_list(entries, count);
}

static void show(struct path path)
{
	struct stat status;
	char link[64] = "";

	if (lstat(path.text, &status) < 0) {
		report("lstat", path.text, "", -1);
	} else if (S_ISDIR(status.st_mode)) {
		printf("  %s %o\n", path.text, status.st_mode);
		for_children(&path, show);
	} else {
		bool is_link = readlink(path.text, link, sizeof(link) - 1) > 0;

		printf("  %s %o links %lu size %ld sum %x %s\n", path.text, status.st_mode,
		       (unsigned long)status.st_nlink, status.st_size,
		       is_link ? 0 : checksum_of(path.text), link);
	}
}

static void remove_tree(struct path path)
{
	if (unlink(path.text) == 0)
		return;
	if (errno == EISDIR)
		for_children(&path, remove_tree);
	report("rmdir", path.text, "", rmdir(path.text));
}
/* NOLINTEND(misc-no-recursion) */

static void do_remove_tree(void)
{
	remove_tree(old_path());
}

static void do_show(void)
{
	show(old_path());
}

int main(int argc, char **argv)
{
	static void (*const operations[])(void) = {
		do_write,  do_write,  do_write,	      do_write,	  do_held,  do_held,   do_truncate,
		do_mkdir,  do_mkdir,  do_mkdir,	      do_symlink, do_link,  do_rename, do_rename,
		do_rename, do_remove, do_remove_tree, do_chmod,	  do_touch, do_show,
	};

	if (argc < 3)
		return 2;
	srand48(strtol(argv[1], NULL, 10));
	makes_links = argc > 3;
	for (long steps = strtol(argv[2], NULL, 10); steps > 0; steps--)
		ONE_OF(operations)();
	show((struct path){"."});
	return 0;
}
