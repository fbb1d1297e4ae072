/* rename(2) and renameat2's flags. */
#include "tests/guest/guest.h"

static int rename_with(const char *from, const char *to, unsigned flags)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

FILE_CASE(keeps_the_file)
{
	ino_t inode = status("file").st_ino;

	OK(renameat(AT_FDCWD, "file", OK(open("dir", O_RDONLY)), "moved"));
	CHECK(!exists("file"));
	SAME_TEXT(content("dir/moved"), "0123456789");
	EQUAL(status("dir/moved").st_ino, inode);
	CHECK(is_old(status("dir/moved").st_mtim));
}

FILE_CASE(replaces_a_file)
{
	int replaced = OK(open("other", O_RDONLY));

	OK(rename("file", "other"));
	SAME_TEXT(content("other"), "0123456789");
	SAME_TEXT(read_rest(replaced), "other");
	EQUAL(fd_status(replaced).st_nlink, 0);
	OK(unlink("other"));
	CHECK(!exists("other") && !exists("file"));
}

FILE_CASE(does_not_follow_links)
{
	OK(rename("dangling", "dirlink"));
	SAME_TEXT(link_text("dirlink"), "missing");
	OK(rename("other", "link"));
	SAME_TEXT(content("file"), "0123456789");
	CHECK(S_ISREG(status("link").st_mode));
}

FILE_CASE(onto_itself_does_nothing)
{
	OK(rename("file", "./file"));
	OK(rename("dir", "dir"));
	SAME_TEXT(listing("."), TREE_NAMES);
	OK(link("file", "twin"));
	OK(rename("file", "twin"));
	CHECK(exists("file") && exists("twin"));
}

FILE_CASE(moves_a_whole_tree)
{
	ino_t inode = status("dir/sub/deep").st_ino;

	put("dir/added", "added");
	OK(unlink("dir/inner"));
	OK(rename("dir/", "empty/moved/"));
	CHECK(!exists("dir"));
	SAME_TEXT(listing("empty/moved"), "added sub");
	SAME_TEXT(content("empty/moved/sub/deep"), "deep");
	EQUAL(status("empty/moved/sub/deep").st_ino, inode);
	EQUAL(status("empty/moved/..").st_ino, status("empty").st_ino);
}

FILE_CASE(moves_a_tree_never_looked_into)
{
	OK(rename("dir", "moved"));
	OK(mkdir("dir", 0755));
	SAME_TEXT(listing("dir"), "");
	OK(write(OK(open("moved/sub/deep", O_WRONLY | O_APPEND)), "er", 2));
	OK(rename("moved", "dir"));
	SAME_TEXT(content("dir/sub/deep"), "deeper");
	SAME_TEXT(listing("dir"), "inner sub");
}

FILE_CASE(turns_a_tree_inside_out)
{
	OK(rename("dir/sub", "top"));
	OK(rename("dir", "top/below"));
	SAME_TEXT(listing("top"), "below deep");
	SAME_TEXT(listing("top/below"), "inner");
}

FILE_CASE(replaces_only_an_empty_directory)
{
	FAILS(rename("empty", "dir"), ENOTEMPTY);
	OK(unlink("dir/sub/deep"));
	OK(rename("empty", "dir/sub"));
	SAME_TEXT(listing("dir/sub"), "");
}

FILE_CASE(into_itself)
{
	FAILS(rename("dir", "dir/new"), EINVAL);
	FAILS(rename("dir", "dirlink/sub/new"), EINVAL);
	FAILS(rename("dir/sub", "dir"), ENOTEMPTY);
	FAILS(rename("dir/sub/deep", "dir"), ENOTEMPTY);
}

FILE_CASE(errors)
{
	FAILS(rename("missing", "new"), ENOENT);
	FAILS(rename("file", "missing/new"), ENOENT);
	FAILS(rename("file", "empty"), EISDIR);
	FAILS(rename("dir", "file"), ENOTDIR);
	FAILS(rename("dir", "dirlink"), ENOTDIR);
	FAILS(rename("file/", "new"), ENOTDIR);
	FAILS(rename("file", "new/"), ENOTDIR);
	FAILS(rename("dirlink/", "new"), ENOTDIR);
	FAILS(rename("dir/.", "new"), EBUSY);
	FAILS(rename("empty", "dir/.."), EBUSY);
	FAILS(rename("file", "/proc/new"), EXDEV);
	SAME_TEXT(listing("."), TREE_NAMES);
}

FILE_CASE(no_replace)
{
	FAILS(rename_with("file", "other", RENAME_NOREPLACE), EEXIST);
	FAILS(rename_with("file", "dangling", RENAME_NOREPLACE), EEXIST);
	FAILS(rename_with("file", "file", RENAME_NOREPLACE), EEXIST);
	FAILS(rename_with("dir", "empty", RENAME_NOREPLACE), EEXIST);
	OK(unlink("other"));
	OK(rename_with("file", "other", RENAME_NOREPLACE));
	SAME_TEXT(content("other"), "0123456789");
}

FILE_CASE(exchange)
{
	OK(rename_with("file", "other", RENAME_EXCHANGE));
	SAME_TEXT(content("file"), "other");
	SAME_TEXT(content("other"), "0123456789");
	OK(rename_with("file", "dir/sub", RENAME_EXCHANGE));
	SAME_TEXT(content("dir/sub"), "other");
	SAME_TEXT(content("file/deep"), "deep");
	EQUAL(status("file/..").st_ino, status(".").st_ino);
}

FILE_CASE(exchange_errors)
{
	FAILS(rename_with("file", "missing", RENAME_EXCHANGE), ENOENT);
	FAILS(rename_with("dir", "dir/sub", RENAME_EXCHANGE), EINVAL);
	FAILS(rename_with("dir/sub", "dir", RENAME_EXCHANGE), EINVAL);
	FAILS(rename_with("dir", "file/", RENAME_EXCHANGE), ENOTDIR);
	FAILS(rename_with("file", "other", RENAME_EXCHANGE | RENAME_NOREPLACE), EINVAL);
	FAILS(rename_with("file", "other", 1 << 10), EINVAL);
}

FILE_CASE(is_atomic)
{
	pid_t writer = start_child();
	int gaps = 0;

	for (int i = 0; writer == 0 && i < 200; i++) {
		put("next", "other");
		OK(rename("next", "other"));
	}
	if (writer == 0)
		_exit(0);
	for (int i = 0; i < 400; i++)
		gaps += strcmp(content("other"), "other") != 0;
	EQUAL(gaps, 0);
	EQUAL(outcome(writer), 0);
}
