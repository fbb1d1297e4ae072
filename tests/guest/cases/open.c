/* open(2) and its flags. */
#include <sys/resource.h>

#include "tests/guest/guest.h"

FILE_CASE(reads_and_writes)
{
	int fd = OK(open("file", O_RDWR));

	EQUAL(write(fd, "ab", 2), 2);
	SAME_TEXT(read_rest(fd), "23456789");
	SAME_TEXT(content("file"), "ab23456789");
}

FILE_CASE(access_mode_is_enforced)
{
	int reader = OK(open("file", O_RDONLY));
	int writer = OK(open("other", O_WRONLY));
	int late_reader = OK(open("other", O_RDONLY));

	FAILS(write(reader, "x", 1), EBADF);
	FAILS(write(late_reader, "x", 1), EBADF);
	FAILS(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, reader, 0), EACCES);
	SAME_TEXT(read_rest(writer), "<EBADF>");
}

FILE_CASE(status_flags_are_kept)
{
	const int shown = O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC;
	const int tried[] = {O_RDONLY, O_WRONLY | O_APPEND, O_RDWR | O_NONBLOCK, O_RDWR | O_SYNC};

	for (size_t i = 0; i < ARRAY_LENGTH(tried); i++)
		EQUAL(fcntl(OK(open("file", tried[i])), F_GETFL) & shown, tried[i]);
}

FILE_CASE(close_on_exec_is_as_asked)
{
	EQUAL(fcntl(OK(open("file", O_RDONLY)), F_GETFD), 0);
	EQUAL(fcntl(OK(open("file", O_RDONLY | O_CLOEXEC)), F_GETFD), FD_CLOEXEC);
	EQUAL(fcntl(OK(open("dir", O_RDONLY)), F_GETFD), 0);
	EQUAL(fcntl(OK(open("dir", O_PATH | O_CLOEXEC)), F_GETFD), FD_CLOEXEC);
}

FILE_CASE(takes_the_lowest_number)
{
	int first = OK(open("file", O_RDONLY));

	EQUAL(open("other", O_RDONLY), first + 1);
	close(first);
	EQUAL(open("dir", O_RDONLY), first);
	close(STDIN_FILENO);
	EQUAL(open("file", O_RDONLY), STDIN_FILENO);
}

FILE_CASE(each_open_has_its_own_offset)
{
	int first = OK(open("file", O_RDONLY));
	int second = OK(open("file", O_RDONLY));

	OK(lseek(first, 5, SEEK_SET));
	SAME_TEXT(read_rest(second), "0123456789");
	SAME_TEXT(read_rest(OK(dup(first))), "56789");
}

FILE_CASE(append_writes_at_the_end)
{
	int first = OK(open("file", O_WRONLY | O_APPEND));
	int second = OK(open("file", O_WRONLY | O_APPEND));

	OK(write(first, "a", 1));
	OK(write(second, "b", 1));
	OK(write(first, "c", 1));
	SAME_TEXT(content("file"), "0123456789abc");
}

FILE_CASE(create_keeps_an_existing_file)
{
	OK(open("file", O_WRONLY | O_CREAT, 0600));
	SAME_TEXT(content("file"), "0123456789");
	EQUAL(permissions("file"), 0644);
	CHECK(is_old(status("file").st_mtim));
}

FILE_CASE(create_follows_a_dangling_link)
{
	OK(write(OK(open("dangling", O_WRONLY | O_CREAT, 0644)), "made", 4));
	SAME_TEXT(content("missing"), "made");
	SAME_TEXT(link_text("dangling"), "missing");
}

FILE_CASE(create_opens_whatever_the_mode)
{
	int fd = OK(open("new", O_RDWR | O_CREAT, 0));

	EQUAL(write(fd, "x", 1), 1);
	EQUAL(fd_status(fd).st_mode, S_IFREG);
	FAILS(write(OK(open("for-reading", O_RDONLY | O_CREAT, 0644)), "x", 1), EBADF);
}

FILE_CASE(create_errors)
{
	FAILS(open("dir", O_RDONLY | O_CREAT, 0644), EISDIR);
	FAILS(open(".", O_RDONLY | O_CREAT, 0644), EISDIR);
	FAILS(open("missing/new", O_WRONLY | O_CREAT, 0644), ENOENT);
	FAILS(open("file/new", O_WRONLY | O_CREAT, 0644), ENOTDIR);
	FAILS(open("loop", O_WRONLY | O_CREAT, 0644), ELOOP);
	SAME_TEXT(listing("."), TREE_NAMES);
}

FILE_CASE(creat_truncates)
{
	int fd = OK(raw_creat("file", 0600));

	EQUAL(fcntl(fd, F_GETFL) & O_ACCMODE, O_WRONLY);
	SAME_TEXT(content("file"), "");
	SAME_TEXT(read_rest(OK(raw_open("other", O_RDONLY))), "other");
}

FILE_CASE(exclusive)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL;

	FAILS(open("file", flags, 0644), EEXIST);
	FAILS(open("dir", flags, 0644), EEXIST);
	FAILS(open("dangling", flags, 0644), EEXIST);
	FAILS(open("loop", flags, 0644), EEXIST);
	OK(unlink("file"));
	OK(open("file", flags, 0644));
	SAME_TEXT(content("file"), "");
	FAILS(open("file", flags, 0644), EEXIST);
}

FILE_CASE(exclusive_has_one_winner)
{
	struct gate start = gate_new();
	pid_t racers[8];
	int winners = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(racers); i++) {
		racers[i] = start_child();
		if (racers[i] == 0) {
			gate_pass(start);
			_exit(open("dir/prize", O_WRONLY | O_CREAT | O_EXCL, 0644) >= 0);
		}
	}
	OK(write(start.ends[1], "12345678", ARRAY_LENGTH(racers)));
	for (size_t i = 0; i < ARRAY_LENGTH(racers); i++)
		winners += outcome(racers[i]);
	EQUAL(winners, 1);
}

FILE_CASE(truncates)
{
	OK(open("file", O_WRONLY | O_TRUNC));
	EQUAL(status("file").st_size, 0);
	CHECK(!is_old(status("file").st_mtim));
	OK(open("fifo", O_RDWR | O_TRUNC));
}

FILE_CASE(truncates_even_read_only)
{
	int fd = OK(open("file", O_RDONLY | O_TRUNC));

	SAME_TEXT(content("file"), "");
	FAILS(write(fd, "x", 1), EBADF);
	FAILS(open("dir", O_RDONLY | O_TRUNC), EISDIR);
}

FILE_CASE(no_follow)
{
	FAILS(open("link", O_RDONLY | O_NOFOLLOW), ELOOP);
	FAILS(open("dangling", O_WRONLY | O_CREAT | O_NOFOLLOW, 0644), ELOOP);
	FAILS(open("dirlink", O_RDONLY | O_NOFOLLOW | O_DIRECTORY), ENOTDIR);
	OK(open("file", O_RDONLY | O_NOFOLLOW));
	OK(open("dirlink/inner", O_RDONLY | O_NOFOLLOW));
	OK(open("dirlink/", O_RDONLY | O_NOFOLLOW));
}

FILE_CASE(directories)
{
	FAILS(open("file", O_RDONLY | O_DIRECTORY), ENOTDIR);
	FAILS(open("fifo", O_RDONLY | O_DIRECTORY), ENOTDIR);
	FAILS(open("dir", O_WRONLY), EISDIR);
	FAILS(open("dir", O_RDWR | O_DIRECTORY), EISDIR);
	CHECK(S_ISDIR(fd_status(OK(open("dirlink", O_RDONLY | O_DIRECTORY))).st_mode));
}

FILE_CASE(directory_descriptor_holds_no_data)
{
	int fd = OK(open("dir", O_RDONLY));

	SAME_TEXT(read_rest(fd), "<EISDIR>");
	FAILS(write(fd, "x", 1), EBADF);
	EQUAL(fsync(fd), 0);
	EQUAL(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
}

FILE_CASE(unknown_flags_are_ignored)
{
	SAME_TEXT(read_rest(OK(open("file", O_RDONLY | 1 << 30))), "0123456789");
	OK(syscall(SYS_openat, (long)(unsigned)AT_FDCWD, "file", 0xdead00000000L | O_RDONLY));
}

FILE_CASE(path_descriptor_names_but_does_not_open)
{
	int fd = OK(open("file", O_PATH));

	EQUAL(fd_status(fd).st_ino, status("file").st_ino);
	EQUAL(fd_status(fd).st_size, 10);
	FAILS(write(fd, "x", 1), EBADF);
	FAILS(fchmod(fd, 0600), EBADF);
	FAILS(fchown(fd, -1, -1), EBADF);
	/* The errno of these two is a known deviation. */
	EQUAL(read(fd, (char[1]){0}, 1), -1);
	EQUAL(ftruncate(fd, 0), -1);
	SAME_TEXT(content(fd_path(fd)), "0123456789");
}

FILE_CASE(path_descriptor_ignores_other_flags)
{
	OK(open("file", O_PATH | O_WRONLY | O_TRUNC));
	SAME_TEXT(content("file"), "0123456789");
	FAILS(open("missing", O_PATH | O_CREAT, 0644), ENOENT);
	FAILS(open("file", O_PATH | O_DIRECTORY), ENOTDIR);
	CHECK(S_ISFIFO(fd_status(OK(open("fifo", O_PATH))).st_mode));
}

FILE_CASE(path_descriptor_of_a_link)
{
	int fd = OK(open("link", O_PATH | O_NOFOLLOW));
	char target[16] = "";

	CHECK(S_ISLNK(fd_status(fd).st_mode));
	EQUAL(readlinkat(fd, "", target, sizeof(target)), 4);
	SAME_TEXT(target, "file");
	FAILS(open(fd_path(fd), O_RDONLY), ELOOP);
}

FILE_CASE(path_descriptor_of_a_directory)
{
	int fd = OK(open("dir", O_PATH));
	char entries[256];

	SAME_TEXT(read_rest(OK(openat(fd, "inner", O_RDONLY))), "inner");
	FAILS(getdents64(fd, entries, sizeof(entries)), EBADF);
	OK(fchdir(fd));
	SAME_TEXT(listing("."), "inner sub");
}

static int open_unnamed(int flags)
{
	int fd = open("dir", O_TMPFILE | flags, 0666);

	if (fd < 0 && errno == EOPNOTSUPP)
		skip("the file system has no O_TMPFILE");
	return OK(fd);
}

FILE_CASE(unnamed_file_can_be_linked)
{
	int fd = open_unnamed(O_RDWR);

	OK(write(fd, "data", 4));
	EQUAL(fd_status(fd).st_nlink, 0);
	EQUAL(fd_status(fd).st_mode, S_IFREG | 0644);
	SAME_TEXT(listing("dir"), "inner sub");
	OK(linkat(AT_FDCWD, fd_path(fd), AT_FDCWD, "dir/named", AT_SYMLINK_FOLLOW));
	EQUAL(fd_status(fd).st_nlink, 1);
	EQUAL(fd_status(fd).st_ino, status("dir/named").st_ino);
	close(fd);
	SAME_TEXT(content("dir/named"), "data");
}

FILE_CASE(unnamed_file_errors)
{
	int fd = open_unnamed(O_WRONLY | O_EXCL);

	FAILS(linkat(AT_FDCWD, fd_path(fd), AT_FDCWD, "named", AT_SYMLINK_FOLLOW), ENOENT);
	FAILS(open("dir", O_TMPFILE | O_RDONLY, 0600), EINVAL);
	FAILS(open("dir", O_TMPFILE | O_RDWR | O_CREAT, 0600), EINVAL);
	FAILS(open("file", O_TMPFILE | O_RDWR, 0600), ENOTDIR);
	FAILS(open("missing", O_TMPFILE | O_RDWR, 0600), ENOENT);
}

FILE_CASE(unnamed_file_in_a_removed_directory)
{
	int directory = OK(open("empty", O_RDONLY));

	close(open_unnamed(O_RDWR));
	OK(rmdir("empty"));

	int fd = openat(directory, ".", O_TMPFILE | O_RDWR, 0600);

	if (fd >= 0)
		skip("this file system allows it, unlike ext4");
	FAILS(fd, EPERM);
}

static void leave_no_descriptor(void)
{
	int lowest = OK(dup(STDERR_FILENO));

	close(lowest);
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest, lowest}));
}

FILE_CASE(out_of_descriptors)
{
	int spare = OK(open("file", O_RDONLY));

	leave_no_descriptor();
	FAILS(open("file", O_RDONLY), EMFILE);
	FAILS(open("dir", O_RDONLY), EMFILE);
	FAILS(open("fifo", O_RDWR), EMFILE);
	close(spare);
	EQUAL(open("file", O_RDONLY), spare);
}

FILE_CASE(out_of_descriptors_changes_nothing)
{
	leave_no_descriptor();
	FAILS(open("new", O_WRONLY | O_CREAT | O_EXCL, 0644), EMFILE);
	CHECK(!exists("new"));
	FAILS(open("file", O_WRONLY | O_TRUNC), EMFILE);
	EQUAL(status("file").st_size, 10);
}

FILE_CASE(creating_refuses_a_trailing_slash_before_looking)
{
	OK(symlink("round/", "round"));
	FAILS(open("round", O_WRONLY | O_CREAT, 0644), EISDIR);
	FAILS(open("dir/", O_WRONLY | O_CREAT | O_EXCL, 0644), EISDIR);
}
