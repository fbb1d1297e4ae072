/* The stat calls, access and statfs. */
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "tests/guest/guest.h"

static void check_same(struct stat actual, struct stat expected)
{
	EQUAL(actual.st_dev, expected.st_dev);
	EQUAL(actual.st_ino, expected.st_ino);
	EQUAL(actual.st_mode, expected.st_mode);
	EQUAL(actual.st_nlink, expected.st_nlink);
	EQUAL(actual.st_uid, expected.st_uid);
	EQUAL(actual.st_gid, expected.st_gid);
	EQUAL(actual.st_size, expected.st_size);
	EQUAL(actual.st_mtim.tv_sec, expected.st_mtim.tv_sec);
	EQUAL(actual.st_mtim.tv_nsec, expected.st_mtim.tv_nsec);
}

FILE_CASE(of_a_file)
{
	struct stat file = status("file");

	EQUAL(file.st_mode, S_IFREG | 0644);
	EQUAL(file.st_size, 10);
	EQUAL(file.st_nlink, 1);
	EQUAL(file.st_uid, geteuid());
	EQUAL(file.st_gid, getegid());
	CHECK(file.st_blksize > 0);
	CHECK(is_old(file.st_mtim));
	CHECK(file.st_ino != status("other").st_ino);
}

FILE_CASE(of_other_types)
{
	EQUAL(status("dir").st_mode, S_IFDIR | 0755);
	EQUAL(status("fifo").st_mode, S_IFIFO | 0644);
	EQUAL(status("link").st_mode, S_IFLNK | 0777);
	EQUAL(status("dangling").st_size, strlen("missing"));
}

FILE_CASE(every_call_agrees)
{
	int fd = OK(open("file", O_RDONLY));
	struct stat seen[6];

	OK(raw_stat("link", &seen[0]));
	OK(raw_lstat("file", &seen[1]));
	OK(syscall(SYS_fstat, fd, &seen[2]));
	OK(fstatat(fd, "", &seen[3], AT_EMPTY_PATH));
	OK(fstatat(OK(open("dir", O_RDONLY)), "../link", &seen[4], AT_NO_AUTOMOUNT));
	OK(stat(fd_path(fd), &seen[5]));
	for (size_t i = 0; i < ARRAY_LENGTH(seen); i++)
		check_same(seen[i], status("file"));
}

FILE_CASE(of_a_directory_descriptor)
{
	struct stat seen;

	check_same(fd_status(OK(open("dir", O_RDONLY))), status("dir"));
	OK(fstatat(AT_FDCWD, "", &seen, AT_EMPTY_PATH));
	check_same(seen, status("."));
}

FILE_CASE(errors)
{
	struct stat ignored;

	FAILS(stat("missing", &ignored), ENOENT);
	FAILS(stat("dangling", &ignored), ENOENT);
	FAILS(stat("loop", &ignored), ELOOP);
	FAILS(stat("file/x", &ignored), ENOTDIR);
	FAILS(fstatat(AT_FDCWD, "", &ignored, 0), ENOENT);
	FAILS(fstatat(AT_FDCWD, "file", &ignored, 1), EINVAL);
	FAILS(fstatat(999, "", &ignored, AT_EMPTY_PATH), EBADF);
	FAILS(syscall(SYS_fstat, AT_FDCWD, &ignored), EBADF);
}

FILE_CASE(sees_writes_at_once)
{
	int fd = OK(open("file", O_WRONLY | O_APPEND));

	for (int size = 11; size < 15; size++) {
		OK(write(fd, "x", 1));
		EQUAL(status("file").st_size, size);
		EQUAL(fd_status(fd).st_size, size);
	}
	CHECK(!is_old(status("file").st_mtim));
}

CASE(of_descriptors_without_a_name)
{
	int memory = OK(memfd_create("name", 0));

	OK(write(memory, "abc", 3));
	EQUAL(fd_status(memory).st_size, 3);
	CHECK(S_ISREG(fd_status(memory).st_mode));
	CHECK(S_ISFIFO(fd_status(gate_new().ends[0]).st_mode));
}

FILE_CASE(statx_agrees)
{
	struct stat file = status("file");
	struct statx seen;

	OK(syscall(SYS_statx, AT_FDCWD, "link", 0, STATX_BASIC_STATS, &seen));
	EQUAL(seen.stx_mask & STATX_BASIC_STATS, STATX_BASIC_STATS);
	EQUAL(makedev(seen.stx_dev_major, seen.stx_dev_minor), file.st_dev);
	EQUAL(seen.stx_ino, file.st_ino);
	EQUAL(seen.stx_mode, file.st_mode);
	EQUAL(seen.stx_size, 10);
	EQUAL(seen.stx_nlink, 1);
	EQUAL(seen.stx_uid, file.st_uid);
	EQUAL(seen.stx_mtime.tv_sec, OLD_SECONDS);
	EQUAL(seen.stx_mtime.tv_nsec, OLD_NANOSECONDS);
}

FILE_CASE(statx_flags)
{
	struct statx seen;

	OK(statx(AT_FDCWD, "link", AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, STATX_TYPE, &seen));
	CHECK(S_ISLNK(seen.stx_mode));
	OK(statx(OK(open("dir", O_PATH)), "", AT_EMPTY_PATH, STATX_INO, &seen));
	EQUAL(seen.stx_ino, status("dir").st_ino);
	FAILS(statx(AT_FDCWD, "", 0, STATX_TYPE, &seen), ENOENT);
	FAILS(statx(AT_FDCWD, "file", 1, STATX_TYPE, &seen), EINVAL);
	FAILS(statx(AT_FDCWD, "file", AT_STATX_SYNC_TYPE, STATX_TYPE, &seen), EINVAL);
	FAILS(statx(AT_FDCWD, "file", 0, STATX__RESERVED, &seen), EINVAL);
}

FILE_CASE(access_modes)
{
	OK(access("file", R_OK | W_OK));
	OK(access("dir", R_OK | W_OK | X_OK));
	FAILS(access("file", X_OK), EACCES);
	OK(chmod("file", 0100));
	OK(access("file", X_OK));
	ROOT_ONLY(access("file", R_OK), EACCES);
	ROOT_ONLY(access("file", W_OK), EACCES);
}

FILE_CASE(access_flags)
{
	FAILS(access("dangling", F_OK), ENOENT);
	FAILS(access("file", 8), EINVAL);
	OK(syscall(SYS_faccessat, AT_FDCWD, "link", R_OK));
	OK(syscall(SYS_faccessat2, AT_FDCWD, "dangling", F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS));
	OK(syscall(SYS_faccessat2, OK(open("file", O_PATH)), "", R_OK, AT_EMPTY_PATH));
	FAILS(syscall(SYS_faccessat2, AT_FDCWD, "file", F_OK, 1), EINVAL);
}

FILE_CASE(file_system)
{
	struct statfs by_path;
	struct statfs by_descriptor;

	OK(statfs("link", &by_path));
	OK(fstatfs(OK(open("dir", O_PATH)), &by_descriptor));
	EQUAL(by_descriptor.f_type, by_path.f_type);
	OK(fstatfs(OK(open("file", O_RDONLY)), &by_descriptor));
	EQUAL(by_descriptor.f_type, by_path.f_type);
	EQUAL(by_path.f_namelen, NAME_MAX);
	EQUAL(by_path.f_flags & ST_RDONLY, 0);
	CHECK(by_path.f_bsize > 0 && by_path.f_bavail > 0);
	FAILS(statfs("dangling", &by_path), ENOENT);
	FAILS(fstatfs(999, &by_path), EBADF);
}

static struct statx extended(const char *path)
{
	struct statx found;

	OK(statx(AT_FDCWD, path, 0, STATX_MNT_ID, &found));
	CHECK(found.stx_mask & STATX_MNT_ID);
	CHECK(found.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT);
	return found;
}

FILE_CASE(mounts_have_ids_and_roots)
{
	const struct statx proc = extended("/proc");

	EQUAL(extended("file").stx_mnt_id, extended("dir").stx_mnt_id);
	CHECK(extended("file").stx_mnt_id != proc.stx_mnt_id);
	CHECK(proc.stx_attributes & STATX_ATTR_MOUNT_ROOT);
	CHECK(!(extended("dir").stx_attributes & STATX_ATTR_MOUNT_ROOT));
	CHECK(strstr(text("\n%s", content("/proc/self/mountinfo")),
		     text("\n%llu ", proc.stx_mnt_id)));
}

FILE_CASE(a_name_that_is_replaced_always_has_a_whole_file)
{
	pid_t child = start_child();
	int wrong = 0;

	for (int i = 0; child == 0 && i < 500; i++) {
		put("next", "9876543210");
		OK(rename("next", "file"));
	}
	if (child == 0)
		_exit(0);
	while (waitpid(child, NULL, WNOHANG) == 0)
		wrong += status("file").st_size != 10;
	EQUAL(wrong, 0);
}
