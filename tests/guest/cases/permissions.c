/* What modes forbid an ordinary user, and do not forbid root. */
#include <sys/statvfs.h>

#include "tests/guest/guest.h"

static void make_locked_tree(void)
{
	make_tree();
	OK(chmod("file", 0444));
	OK(chmod("dir", 0555));
}

CASE_WITH(read_only_file, make_locked_tree)
{
	ROOT_ONLY(open("file", O_WRONLY), EACCES);
	ROOT_ONLY(open("file", O_RDONLY | O_TRUNC), EACCES);
	ROOT_ONLY(truncate("file", 0), EACCES);
	OK(utimensat(AT_FDCWD, "file", NULL, 0));
	OK(rename("file", "moved"));
	OK(chmod("moved", 0644));
	put("moved", "writable again");
}

CASE_WITH(read_only_directory, make_locked_tree)
{
	put("dir/inner", "its files stay writable");
	FAILS(mkdir("dir/sub", 0755), EEXIST);
	FAILS(unlink("dir/missing"), ENOENT);
	ROOT_ONLY(creat("dir/a", 0644), EACCES);
	ROOT_ONLY(mkdir("dir/b", 0755), EACCES);
	ROOT_ONLY(symlink("x", "dir/c"), EACCES);
	ROOT_ONLY(link("other", "dir/d"), EACCES);
	ROOT_ONLY(rename("other", "dir/e"), EACCES);
	ROOT_ONLY(rename("dir/sub", "f"), EACCES);
	ROOT_ONLY(unlink("dir/inner"), EACCES);
}

/* Its `..` would change. */
CASE_WITH(read_only_directory_cannot_change_parent, make_locked_tree)
{
	OK(rename("dir", "renamed"));
	ROOT_ONLY(rename("renamed", "empty/moved"), EACCES);
}

FILE_CASE(mode_zero_and_back)
{
	int earlier = OK(open("file", O_RDWR));

	OK(chmod("file", 0));
	ROOT_ONLY(open("file", O_RDONLY), EACCES);
	ROOT_ONLY(open(fd_path(earlier), O_RDONLY), EACCES);
	OK(open("file", O_PATH));
	OK(ftruncate(earlier, 3));
	OK(chmod("file", 0400));
	SAME_TEXT(content("file"), "012");
}

FILE_CASE(only_the_owner_bits_count_for_the_owner)
{
	OK(chmod("file", 0066));
	ROOT_ONLY(open("file", O_RDONLY), EACCES);
}

FILE_CASE(unsearchable_directory)
{
	int dir = OK(open("dir", O_RDONLY));

	OK(chmod("dir", 0600));
	SAME_TEXT(listing("dir"), "inner sub");
	ROOT_ONLY(access("dir/inner", F_OK), EACCES);
	ROOT_ONLY(access("dir/..", F_OK), EACCES);
	ROOT_ONLY(openat(dir, "inner", O_RDONLY), EACCES);
	FAILS(access("dir/missing", F_OK), geteuid() == 0 ? ENOENT : EACCES);
	ROOT_ONLY(chdir("dir"), EACCES);
	ROOT_ONLY(fchdir(dir), EACCES);
}

FILE_CASE(unreadable_directory)
{
	OK(chmod("dir", 0300));
	ROOT_ONLY(open("dir", O_RDONLY), EACCES);
	SAME_TEXT(content("dir/inner"), "inner");
	put("dir/new", "");
}

FILE_CASE(ancestors_do_not_matter_to_relative_paths)
{
	OK(chdir("dir/sub"));
	OK(chmod("..", 0));
	SAME_TEXT(content("deep"), "deep");
	ROOT_ONLY(access(absolute("deep"), F_OK), EACCES);
}

FILE_CASE(setgid_directory_passes_on_its_group)
{
	gid_t group = geteuid() == 0 ? 4343 : getegid();

	OK(chown("dir", -1, group));
	OK(chmod("dir", 02775));
	put("dir/new", "");
	OK(mkdir("dir/new-dir", 0755));
	EQUAL(status("dir/new").st_gid, group);
	EQUAL(permissions("dir/new"), 0644);
	EQUAL(status("dir/new-dir").st_gid, group);
	EQUAL(permissions("dir/new-dir"), 02755);
}

FILE_CASE(sticky_directory_lets_owners_remove)
{
	OK(chmod("dir", 01777));
	OK(rename("dir/inner", "dir/renamed"));
	OK(unlink("dir/renamed"));
	EQUAL(permissions("dir"), 01777);
	EQUAL(permissions("/tmp"), 01777);
	EQUAL(status("/tmp").st_uid, 0);
}

static void check_only_root_writes(const char *path)
{
	struct statvfs system;

	OK(statvfs(path, &system));
	if (system.f_flag & ST_RDONLY)
		CHECK(access(path, W_OK) < 0);
	else
		ROOT_ONLY(access(path, W_OK), EACCES);
}

/* Only questions: natively, these are the host's own files. */
CASE(system_files_belong_to_root)
{
	EQUAL(status("/etc/passwd").st_uid, 0);
	OK(access("/etc/passwd", R_OK));
	check_only_root_writes("/etc/passwd");
	check_only_root_writes("/usr/bin");
	ROOT_ONLY(open("/etc/passwd", O_RDONLY | O_NOATIME), EPERM);
}

FILE_CASE(rename_looks_at_the_victim_before_the_moved_directory)
{
	OK(chmod("dir/sub", 0555));
	FAILS(rename("dir/sub", "file"), ENOTDIR);
}
