/* Path resolution, as in path_resolution(7). */
#include "tests/guest/guest.h"

FILE_CASE(dots_and_slashes)
{
	SAME_TEXT(content(".//dir/./sub///../inner"), "inner");
	SAME_TEXT(content(text("/../..%s", absolute("other"))), "other");
	EQUAL(status("/..").st_ino, status("/").st_ino);
	SAME_TEXT(content(""), "<ENOENT>");
}

FILE_CASE(dot_dot_is_not_lexical)
{
	OK(symlink("dir/sub", "shortcut"));
	SAME_TEXT(content("shortcut/../inner"), "inner");
	SAME_TEXT(content("missing/../file"), "<ENOENT>");
	SAME_TEXT(content("file/../file"), "<ENOTDIR>");
	SAME_TEXT(content("file/."), "<ENOTDIR>");
}

FILE_CASE(trailing_slash_needs_a_directory)
{
	struct stat ignored;

	FAILS(open("file/", O_RDONLY), ENOTDIR);
	FAILS(open("link/", O_RDONLY), ENOTDIR);
	FAILS(open("new/", O_WRONLY | O_CREAT, 0644), EISDIR);
	FAILS(open("file/", O_WRONLY | O_CREAT, 0644), EISDIR);
	FAILS(lstat("file/", &ignored), ENOTDIR);
	FAILS(lstat("dangling/", &ignored), ENOENT);
	CHECK(S_ISDIR(status("dirlink/").st_mode));
	OK(symlink("file/", "slashed"));
	FAILS(open("slashed", O_RDONLY), ENOTDIR);
}

FILE_CASE(links_resolve_from_their_directory)
{
	OK(symlink("../inner", "dir/sub/up"));
	OK(symlink(absolute("other"), "dir/sub/rooted"));
	SAME_TEXT(content("dirlink/sub/up"), "inner");
	SAME_TEXT(content("dirlink/sub/rooted"), "other");
}

FILE_CASE(loops)
{
	OK(symlink("pong", "ping"));
	OK(symlink("ping", "pong"));
	SAME_TEXT(content("loop"), "<ELOOP>");
	SAME_TEXT(content("ping"), "<ELOOP>");
	SAME_TEXT(content("loop/below"), "<ELOOP>");
}

/* A look-up that the kernel retries counts its links twice, so forty may fail by chance. */
FILE_CASE(links_in_one_look_up_are_limited)
{
	OK(symlink(".", "s"));
	SAME_TEXT(content(text("%sother", repeated("s/", 20))), "other");
	SAME_TEXT(content(text("%sother", repeated("s/", 41))), "<ELOOP>");
}

FILE_CASE(longest_name)
{
	put(repeated("n", NAME_MAX), "long");
	SAME_TEXT(content(repeated("n", NAME_MAX)), "long");
	SAME_TEXT(content(repeated("n", NAME_MAX + 1)), "<ENAMETOOLONG>");
	SAME_TEXT(content(text("%s/x", repeated("n", NAME_MAX + 1))), "<ENAMETOOLONG>");
	FAILS(mkdir(repeated("n", NAME_MAX + 1), 0755), ENAMETOOLONG);
	FAILS(rename("file", repeated("n", NAME_MAX + 1)), ENAMETOOLONG);
}

FILE_CASE(longest_path)
{
	size_t filler = PATH_MAX - sizeof(".other");

	SAME_TEXT(content(text(".%sother", repeated("/", filler))), "other");
	SAME_TEXT(content(text(".%sother", repeated("/", filler + 1))), "<ENAMETOOLONG>");
}

FILE_CASE(links_may_expand_past_the_longest_path)
{
	OK(symlink(text("%sdir", repeated("./", 1500)), "wide"));
	SAME_TEXT(content(text("wide/%sinner", repeated("./", 1500))), "inner");
}

FILE_CASE(any_byte_may_be_in_a_name)
{
	const char *names[] = {"\xff\xfe", "a\nb", " ", "...", "-", ".wh.file", "x (deleted)"};

	OK(chdir("empty"));
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		put(names[i], "odd");
		SAME_TEXT(listing("."), names[i]);
		SAME_TEXT(content(names[i]), "odd");
		OK(unlink(names[i]));
	}
}

FILE_CASE(relative_to_a_descriptor)
{
	int dir = OK(open("dir", O_RDONLY));

	SAME_TEXT(read_rest(OK(openat(dir, "sub/deep", O_RDONLY))), "deep");
	SAME_TEXT(read_rest(OK(openat(dir, "../other", O_RDONLY))), "other");
	FAILS(openat(dir, "", O_RDONLY), ENOENT);
	FAILS(openat(OK(open("file", O_RDONLY)), "x", O_RDONLY), ENOTDIR);
	FAILS(openat(gate_new().ends[0], "x", O_RDONLY), ENOTDIR);
	FAILS(openat(999, "file", O_RDONLY), EBADF);
	FAILS(openat(-5, "file", O_RDONLY), EBADF);
	OK(openat(999, absolute("file"), O_RDONLY));
}

FILE_CASE(descriptor_follows_its_directory)
{
	int sub = OK(open("dir/sub", O_RDONLY));

	OK(rename("dir/sub", "empty/moved"));
	SAME_TEXT(read_rest(OK(openat(sub, "deep", O_RDONLY))), "deep");
	EQUAL(fd_status(OK(openat(sub, "..", O_RDONLY))).st_ino, status("empty").st_ino);
}

FILE_CASE(descriptor_number_may_change_meaning)
{
	int fd = OK(open("dir", O_RDONLY));

	OK(faccessat(fd, "inner", F_OK, 0));
	OK(dup2(OK(open("empty", O_RDONLY)), fd));
	FAILS(faccessat(fd, "inner", F_OK, 0), ENOENT);
	close(fd);
	FAILS(faccessat(fd, "inner", F_OK, 0), EBADF);
}

FILE_CASE(answers_do_not_go_stale)
{
	for (int round = 0; round < 3; round++) {
		FAILS(access("dirlink/new", F_OK), ENOENT);
		put("dir/new", "");
		OK(access("dirlink/new", F_OK));
		OK(rename("dir", "away"));
		FAILS(access("dirlink/new", F_OK), ENOENT);
		OK(rename("away", "dir"));
		OK(unlink("dir/new"));
	}
}
