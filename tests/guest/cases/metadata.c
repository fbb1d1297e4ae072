/* chmod, chown, the time calls, and what must survive them. */
#include <sys/time.h>
#include <utime.h>

#include "tests/guest/guest.h"

FILE_CASE(chmod_sets_every_bit)
{
	OK(chmod("link", 06755));
	EQUAL(status("file").st_mode, S_IFREG | 06755);
	EQUAL(permissions("link"), 0777);
	OK(fchmodat(OK(open("dir", O_RDONLY)), "sub", S_IFREG | 01700, 0));
	EQUAL(status("dir/sub").st_mode, S_IFDIR | 01700);
	OK(chmod("fifo", 0600));
	EQUAL(status("fifo").st_mode, S_IFIFO | 0600);
	FAILS(chmod("dangling", 0600), ENOENT);
	FAILS(fchmod(999, 0600), EBADF);
}

FILE_CASE(chmod_without_following)
{
	OK(fchmodat(AT_FDCWD, "file", 0600, AT_SYMLINK_NOFOLLOW));
	FAILS(fchmodat(AT_FDCWD, "link", 0640, AT_SYMLINK_NOFOLLOW), EOPNOTSUPP);
	EQUAL(permissions("file"), 0600);
}

FILE_CASE(read_only_descriptor_changes_metadata)
{
	int file = OK(open("file", O_RDONLY));
	int dir = OK(open("dir", O_RDONLY));

	OK(fchmod(file, 0600));
	OK(fchown(file, geteuid(), getegid()));
	OK(futimens(file, (struct timespec[]){{1, 2}, {3, 4}}));
	OK(fchmod(dir, 0700));
	EQUAL(permissions("file"), 0600);
	EQUAL(fd_status(file).st_mode, S_IFREG | 0600);
	EQUAL(status("file").st_mtim.tv_nsec, 4);
	EQUAL(fd_status(file).st_mtim.tv_nsec, 4);
	EQUAL(permissions("dir"), 0700);
}

FILE_CASE(chown_to_oneself)
{
	OK(chown("link", geteuid(), -1));
	OK(lchown("dangling", -1, getegid()));
	OK(fchownat(OK(open("file", O_PATH)), "", -1, -1, AT_EMPTY_PATH));
	EQUAL(status("file").st_uid, geteuid());
	EQUAL(status("file").st_gid, getegid());
	FAILS(chown("dangling", -1, -1), ENOENT);
	FAILS(fchownat(AT_FDCWD, "file", -1, -1, 1), EINVAL);
}

FILE_CASE(chown_to_another)
{
	ROOT_ONLY(chown("file", 4242, -1), EPERM);
	ROOT_ONLY(lchown("link", -1, 4343), EPERM);
	EQUAL(status("file").st_uid, geteuid() == 0 ? 4242 : geteuid());
	EQUAL(status("link").st_gid, geteuid() == 0 ? 4343 : getegid());
	EQUAL(status("file").st_gid, getegid());
}

FILE_CASE(chown_clears_set_id_bits)
{
	OK(chmod("file", 06755));
	OK(chmod("dir", 02755));
	OK(chown("file", geteuid(), getegid()));
	OK(chown("dir", geteuid(), getegid()));
	EQUAL(permissions("file"), 0755);
	EQUAL(permissions("dir"), 02755);
}

FILE_CASE(times_keep_nanoseconds)
{
	const char *names[] = {"file", "dir", "fifo", "dangling"};
	const struct timespec times[] = {{1000, 1}, {2000, 999999999}};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		OK(utimensat(AT_FDCWD, names[i], times, AT_SYMLINK_NOFOLLOW));

		struct stat seen = status(names[i]);

		CHECK(memcmp(&seen.st_atim, &times[0], sizeof(times[0])) == 0);
		CHECK(memcmp(&seen.st_mtim, &times[1], sizeof(times[1])) == 0);
	}
}

FILE_CASE(times_now_and_omitted)
{
	OK(utimensat(AT_FDCWD, "link", (struct timespec[]){{5, 0}, {0, UTIME_OMIT}}, 0));
	EQUAL(status("file").st_atim.tv_sec, 5);
	CHECK(is_old(status("file").st_mtim));
	OK(utimensat(AT_FDCWD, "file", (struct timespec[]){{0, UTIME_OMIT}, {0, UTIME_NOW}}, 0));
	EQUAL(status("file").st_atim.tv_sec, 5);
	CHECK(status("file").st_mtim.tv_sec > OLD_SECONDS);
	OK(utimensat(AT_FDCWD, "dir", NULL, 0));
	CHECK(status("dir").st_mtim.tv_sec > OLD_SECONDS);
}

FILE_CASE(opening_to_write_keeps_the_access_time)
{
	OK(utimensat(AT_FDCWD, "file", (struct timespec[]){{5, 0}, {0, UTIME_OMIT}}, 0));
	OK(close(OK(open("file", O_WRONLY))));
	EQUAL(status("file").st_atim.tv_sec, 5);
}

FILE_CASE(older_time_calls)
{
#ifdef SYS_utime
	FAILS(syscall(SYS_utimes, "file", (struct timeval[]){{0, 1000000}, {0, 0}}), EINVAL);
	CHECK(is_old(status("file").st_mtim));
	OK(syscall(SYS_utime, "file", &(struct utimbuf){.actime = 1, .modtime = 2}));
	EQUAL(status("file").st_mtim.tv_sec, 2);
	OK(syscall(SYS_utimes, "file", (struct timeval[]){{3, 4}, {5, 6}}));
	EQUAL(status("file").st_mtim.tv_nsec, 6000);
	OK(syscall(SYS_futimesat, AT_FDCWD, "file", (struct timeval[]){{7, 8}, {-9, 0}}));
	EQUAL(status("file").st_mtim.tv_sec, -9);
#else
	skip(NO_OLDER_CALLS);
#endif
}

FILE_CASE(time_errors)
{
	FAILS(utimensat(AT_FDCWD, "file", (struct timespec[]){{0, 1000000000}, {0, 0}}, 0), EINVAL);
	FAILS(utimensat(AT_FDCWD, "file", (struct timespec[]){{0, 0}, {0, -1}}, 0), EINVAL);
	FAILS(utimensat(AT_FDCWD, "file", NULL, 1), EINVAL);
	FAILS(utimensat(AT_FDCWD, "dangling", NULL, 0), ENOENT);
	FAILS(futimens(OK(open("file", O_PATH)), NULL), EBADF);
	CHECK(is_old(status("file").st_mtim));
}

FILE_CASE(write_after_setting_the_time_moves_it)
{
	int fd = OK(open("file", O_WRONLY));

	OK(futimens(fd, (struct timespec[]){{1, 0}, {1, 0}}));
	EQUAL(status("file").st_mtim.tv_sec, 1);
	OK(write(fd, "x", 1));
	CHECK(status("file").st_mtim.tv_sec > OLD_SECONDS);
}

FILE_CASE(directory_time_follows_its_names)
{
	put("dir/inner", "rewritten");
	put("dir/sub/new", "");
	OK(chmod("dir/inner", 0600));
	CHECK(is_old(status("dir").st_mtim));
	OK(rename("dir/inner", "empty/inner"));
	CHECK(!is_old(status("dir").st_mtim));
	CHECK(!is_old(status("empty").st_mtim));
}

/* Polls, because the clock behind st_ctim is coarse. */
FILE_CASE(change_time_follows_metadata)
{
	struct timespec before = status("file").st_ctim;
	struct timespec after = before;

	while (memcmp(&before, &after, sizeof(before)) == 0) {
		OK(chmod("file", 0600));
		after = status("file").st_ctim;
	}
	CHECK(is_old(status("file").st_mtim));
}

FILE_CASE(identity_survives_opening_for_writing)
{
	struct stat before = status("file");
	struct stat after = fd_status(OK(open("file", O_RDWR)));

	EQUAL(after.st_dev, before.st_dev);
	EQUAL(after.st_ino, before.st_ino);
	EQUAL(after.st_mode, before.st_mode);
	EQUAL(after.st_nlink, 1);
	CHECK(is_old(after.st_mtim));
	EQUAL(status("file").st_ino, before.st_ino);
}

FILE_CASE(identity_survives_changes_below)
{
	struct stat before = status("dir");

	put("dir/sub/deep", "rewritten");
	put("dir/new", "");
	EQUAL(status("dir").st_dev, before.st_dev);
	EQUAL(status("dir").st_ino, before.st_ino);
	EQUAL(status("dir/new").st_dev, before.st_dev);
}
