/* getdents(2), and the directory streams built on it. */
#include "tests/guest/guest.h"

enum {
	CROWD = 120,
	ONE_ENTRY = 32, /* bytes: room for one short name, and not for two */
};

static void make_crowd(void)
{
	for (int i = 0; i < CROWD; i++)
		put(text("%d", i), "");
}

static int count_rest(int fd)
{
	char entry[ONE_ENTRY];
	int count = 0;

	while (OK(getdents64(fd, entry, sizeof(entry))) > 0)
		count++;
	return count;
}

FILE_CASE(merges_changes)
{
	SAME_TEXT(listing("."), TREE_NAMES);
	put("dir/added", "");
	put("dir/inner", "rewritten");
	SAME_TEXT(listing("dir"), "added inner sub");
	OK(unlink("dir/inner"));
	SAME_TEXT(listing("dir"), "added sub");
	OK(mkdir("dir/inner", 0755));
	SAME_TEXT(listing("dir"), "added inner sub");
}

FILE_CASE(types_and_inodes_match_stat)
{
	int count = 0;

	put("file", "rewritten");
	put("new", "");

	DIR *stream = opendir(".");

	for (struct dirent *entry; (entry = readdir(stream)); count++) {
		EQUAL(entry->d_ino, status(entry->d_name).st_ino);
		EQUAL(entry->d_type, IFTODT(status(entry->d_name).st_mode));
	}
	EQUAL(count, 12);
}

FILE_CASE(errors)
{
	char buffer[256];

	FAILS(getdents64(OK(open("dir", O_RDONLY)), buffer, 8), EINVAL);
	FAILS(getdents64(OK(open("file", O_RDONLY)), buffer, sizeof(buffer)), ENOTDIR);
	FAILS(getdents64(gate_new().ends[0], buffer, sizeof(buffer)), ENOTDIR);
	FAILS(getdents64(999, buffer, sizeof(buffer)), EBADF);
}

FILE_CASE(too_small_a_buffer_loses_nothing)
{
	int fd = OK(open("dir", O_RDONLY));
	char buffer[8];

	FAILS(getdents64(fd, buffer, sizeof(buffer)), EINVAL);
	EQUAL(count_rest(fd), 4);
	EQUAL(count_rest(fd), 0);
}

FILE_CASE(old_call_puts_the_type_last)
{
#ifdef SYS_getdents
	struct {
		uint64_t inode, offset;
		uint16_t size;
		char name[6];
	} entries[3];

	EQUAL(syscall(SYS_getdents, OK(open("empty", O_RDONLY)), entries, sizeof(entries)),
	      2 * sizeof(entries[0]));
	for (int i = 0; i < 2; i++) {
		EQUAL(entries[i].size, sizeof(entries[i]));
		EQUAL(entries[i].name[0], '.');
		EQUAL(entries[i].name[5], DT_DIR);
	}
#else
	skip(NO_OLDER_CALLS);
#endif
}

CASE_WITH(one_entry_at_a_time, make_crowd)
{
	put("7", "rewritten");
	put("extra", "");
	OK(unlink("8"));
	EQUAL(count_rest(OK(open(".", O_RDONLY))), CROWD + 2);
}

FILE_CASE(rewinding_shows_changes)
{
	int fd = OK(open("dir", O_RDONLY));

	EQUAL(count_rest(fd), 4);
	put("dir/added", "");
	EQUAL(lseek(fd, 0, SEEK_SET), 0);
	EQUAL(count_rest(fd), 5);
}

FILE_CASE(rewinddir_starts_over)
{
	DIR *stream = opendir(".");
	char *first = strdup(readdir(stream)->d_name);

	while (readdir(stream))
		continue;
	rewinddir(stream);
	SAME_TEXT(readdir(stream)->d_name, first);
}

CASE_WITH(seekdir_returns_to_each_place, make_crowd)
{
	DIR *stream = opendir(".");
	long places[CROWD];
	char *names[CROWD];

	for (int i = 0; i < CROWD; i++) {
		places[i] = telldir(stream);
		names[i] = strdup(readdir(stream)->d_name);
	}
	for (int i = CROWD - 1; i >= 0; i -= 7) {
		seekdir(stream, places[i]);
		SAME_TEXT(readdir(stream)->d_name, names[i]);
	}
}

FILE_CASE(position_is_shared_by_dup_and_fork)
{
	int fd = OK(open("dir", O_RDONLY));
	char entry[ONE_ENTRY];

	OK(getdents64(OK(dup(fd)), entry, sizeof(entry)));

	pid_t child = start_child();

	if (child == 0)
		_exit(getdents64(fd, entry, sizeof(entry)) <= 0);
	EQUAL(outcome(child), 0);
	EQUAL(count_rest(OK(openat(fd, ".", O_RDONLY))), 4);
	EQUAL(count_rest(fd), 2);
}

/* Calls `change` on each numbered entry as it is listed; each must be listed exactly once. */
static void change_while_listing(void (*change)(const char *name))
{
	int fd = OK(open(".", O_RDONLY));
	int seen[CROWD] = {0};
	struct dirent64 entry;

	while (OK(getdents64(fd, &entry, ONE_ENTRY)) > 0) {
		if (!strchr("0123456789", entry.d_name[0]))
			continue;
		seen[strtol(entry.d_name, NULL, 10)]++;
		change(entry.d_name);
	}
	for (int i = 0; i < CROWD; i++)
		EQUAL(seen[i], 1);
}

static void remove_entry(const char *name)
{
	OK(unlink(name));
}

static void rewrite_and_add(const char *name)
{
	put(name, "rewritten");
	put(text("+%s", name), "");
}

CASE_WITH(removing_while_listing_skips_nothing, make_crowd)
{
	change_while_listing(remove_entry);
	SAME_TEXT(listing("."), "");
}

CASE_WITH(adding_while_listing_repeats_nothing, make_crowd)
{
	change_while_listing(rewrite_and_add);
}

FILE_CASE(of_a_removed_directory)
{
	int fd = OK(open("empty", O_RDONLY));
	char buffer[256];

	OK(rmdir("empty"));
	FAILS(getdents64(fd, buffer, sizeof(buffer)), ENOENT);
}
