/* Making and removing names: mkdir, mknod, unlink and rmdir. */
#include <sys/file.h>

#include "tests/guest/guest.h"

FILE_CASE(mkdir_makes_an_empty_directory)
{
	OK(mkdir("dir/new/", 0750));
	EQUAL(status("dir/new").st_mode, S_IFDIR | 0750);
	EQUAL(status("dir/new/..").st_ino, status("dir").st_ino);
	SAME_TEXT(listing("dir/new"), "");
	OK(mkdirat(OK(open("dir/new", O_RDONLY)), "nested", 07777));
	EQUAL(permissions("dir/new/nested"), 01755);
}

FILE_CASE(mkdir_errors)
{
	const char *taken[] = {"dir", "file", "file/", "dangling", "dangling/", ".", "dir/..", "/"};

	for (size_t i = 0; i < ARRAY_LENGTH(taken); i++)
		check_error(mkdir(taken[i], 0755), EEXIST, text("mkdir(\"%s\")", taken[i]));
	FAILS(mkdir("missing/new", 0755), ENOENT);
	FAILS(mkdir("file/new", 0755), ENOTDIR);
	FAILS(mkdir("", 0755), ENOENT);
}

FILE_CASE(directories_count_their_subdirectories)
{
	if (status("empty").st_nlink == 1)
		skip("the file system does not count subdirectories");
	EQUAL(status("dir").st_nlink, 3);
	OK(mkdir("dir/new", 0755));
	EQUAL(status("dir").st_nlink, 4);
	OK(rename("dir/sub", "empty/sub"));
	EQUAL(status("dir").st_nlink, 3);
	EQUAL(status("empty").st_nlink, 3);
	OK(rmdir("dir/new"));
	EQUAL(status("dir").st_nlink, 2);
}

FILE_CASE(mknod_types)
{
	OK(mknod("plain", 0666, 0));
	OK(raw_mknod("pipe", S_IFIFO | 0600));
	OK(mknod("socket", S_IFSOCK | 0600, 0));
	EQUAL(status("plain").st_mode, S_IFREG | 0644);
	EQUAL(status("pipe").st_mode, S_IFIFO | 0600);
	EQUAL(status("socket").st_mode, S_IFSOCK | 0600);
	SAME_TEXT(content("plain"), "");
	SAME_TEXT(content("socket"), "<ENXIO>");
}

FILE_CASE(mknod_errors)
{
	FAILS(mkfifo("dangling", 0600), EEXIST);
	FAILS(mkfifo("new/", 0600), ENOENT);
	FAILS(mknod("new", S_IFDIR | 0700, 0), EPERM);
	FAILS(mknod("new", S_IFLNK | 0700, 0), EINVAL);
}

FILE_CASE(unlink_removes_only_the_name)
{
	OK(unlink("link"));
	OK(unlink("dirlink"));
	OK(unlink("fifo"));
	OK(unlinkat(OK(open("dir", O_RDONLY)), "inner", 0));
	SAME_TEXT(listing("."), "dangling dir empty file loop other");
	SAME_TEXT(content("dir/inner"), "<ENOENT>");
	FAILS(unlink("dir/inner"), ENOENT);
}

FILE_CASE(unlink_errors)
{
	FAILS(unlink("dir"), EISDIR);
	FAILS(unlink("dir/"), EISDIR);
	FAILS(unlink("."), EISDIR);
	FAILS(unlink("file/"), ENOTDIR);
	FAILS(unlink("dirlink/"), ENOTDIR);
	FAILS(unlink("missing/"), ENOENT);
	FAILS(unlinkat(AT_FDCWD, "file", 1), EINVAL);
	SAME_TEXT(listing("."), TREE_NAMES);
}

FILE_CASE(rmdir_errors)
{
	FAILS(rmdir("dir"), ENOTEMPTY);
	FAILS(rmdir("file"), ENOTDIR);
	FAILS(rmdir("dirlink"), ENOTDIR);
	FAILS(rmdir("dirlink/"), ENOTDIR);
	FAILS(rmdir("missing"), ENOENT);
	FAILS(rmdir("empty/."), EINVAL);
	FAILS(rmdir("empty/.."), ENOTEMPTY);
	put("empty/new", "");
	FAILS(rmdir("empty"), ENOTEMPTY);
}

FILE_CASE(recreated_directory_is_empty)
{
	OK(unlink("dir/sub/deep"));
	OK(unlinkat(AT_FDCWD, "dir/sub", AT_REMOVEDIR));
	OK(unlink("dir/inner"));
	OK(rmdir("dir/"));
	CHECK(!exists("dir"));
	OK(mkdir("dir", 0700));
	SAME_TEXT(listing("dir"), "");
	SAME_TEXT(content("dir/inner"), "<ENOENT>");
	EQUAL(permissions("dir"), 0700);
}

FILE_CASE(name_may_change_type)
{
	OK(unlink("file"));
	OK(mkdir("file", 0755));
	OK(rmdir("empty"));
	put("empty", "now a file");
	SAME_TEXT(listing("link"), "");
	SAME_TEXT(content("empty"), "now a file");
	OK(unlink("empty"));
	CHECK(!exists("empty"));
}

FILE_CASE(removed_file_stays_readable)
{
	int fd = OK(open("file", O_RDONLY));
	ino_t inode = fd_status(fd).st_ino;

	OK(unlink("file"));
	put("file", "successor");
	EQUAL(fd_status(fd).st_nlink, 0);
	EQUAL(fd_status(fd).st_ino, inode);
	CHECK(status("file").st_ino != inode);
	SAME_TEXT(read_rest(fd), "0123456789");
	SAME_TEXT(content(fd_path(fd)), "0123456789");
}

FILE_CASE(removed_file_stays_changeable)
{
	int fd = OK(open("file", O_RDWR));

	OK(unlink("file"));
	OK(write(fd, "ab", 2));
	OK(ftruncate(fd, 4));
	OK(fchmod(fd, 0600));
	OK(flock(fd, LOCK_EX));
	EQUAL(fd_status(fd).st_mode, S_IFREG | 0600);
	SAME_TEXT(content(fd_path(fd)), "ab23");
	FAILS(linkat(AT_FDCWD, fd_path(fd), AT_FDCWD, "back", AT_SYMLINK_FOLLOW), ENOENT);
}

FILE_CASE(removed_file_survives_churn)
{
	int file = OK(open("file", O_RDWR));
	int dir = OK(open("empty", O_RDONLY));
	int path = OK(open("other", O_PATH));

	OK(fchmod(file, 0640));
	OK(unlink("file"));
	OK(unlink("other"));
	OK(rmdir("empty"));
	for (int i = 0; i < 1500; i++) {
		put("churn", "");
		OK(unlink("churn"));
	}
	EQUAL(fd_status(file).st_mode, S_IFREG | 0640);
	EQUAL(fd_status(dir).st_mode, S_IFDIR | 0755);
	SAME_TEXT(content(fd_path(path)), "other");
}

FILE_CASE(removed_directory_takes_no_names)
{
	int fd = OK(open("empty", O_RDONLY));

	OK(rmdir("empty"));
	OK(mkdir("empty", 0755));
	EQUAL(fd_status(fd).st_nlink, 0);
	FAILS(openat(fd, "new", O_WRONLY | O_CREAT, 0644), ENOENT);
	FAILS(mkdirat(fd, "new", 0755), ENOENT);
	FAILS(symlinkat("x", fd, "new"), ENOENT);
	FAILS(linkat(AT_FDCWD, "file", fd, "new", 0), ENOENT);
	FAILS(renameat(AT_FDCWD, "file", fd, "new"), ENOENT);
}
