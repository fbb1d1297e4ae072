/* openat2(2). */
#include <linux/openat2.h>

#include "tests/guest/guest.h"

static long open_how(int dir, const char *path, uint64_t flags, uint64_t resolve)
{
	return syscall(SYS_openat2, dir, path, &(struct open_how){flags, 0, resolve},
		       sizeof(struct open_how));
}

static char *read_how(int dir, const char *path, uint64_t resolve)
{
	long fd = open_how(dir, path, O_RDONLY, resolve);

	return fd < 0 ? text("<%s>", strerrorname_np(errno)) : read_rest((int)fd);
}

static int open_dir(void)
{
	OK(symlink("/inner", "dir/absolute"));
	OK(symlink("../file", "dir/up"));
	return OK(open("dir", O_PATH));
}

FILE_CASE(beneath)
{
	int dir = open_dir();

	SAME_TEXT(read_how(dir, "sub/../inner", RESOLVE_BENEATH), "inner");
	SAME_TEXT(read_how(dir, "../dir/inner", RESOLVE_BENEATH), "<EXDEV>");
	SAME_TEXT(read_how(dir, "up", RESOLVE_BENEATH), "<EXDEV>");
	SAME_TEXT(read_how(dir, "absolute", RESOLVE_BENEATH), "<EXDEV>");
	SAME_TEXT(read_how(dir, absolute("dir/inner"), RESOLVE_BENEATH), "<EXDEV>");
	SAME_TEXT(read_how(dir, "up", 0), "0123456789");
}

FILE_CASE(in_root)
{
	int dir = open_dir();

	SAME_TEXT(read_how(dir, "/sub/deep", RESOLVE_IN_ROOT), "deep");
	SAME_TEXT(read_how(dir, "../../inner", RESOLVE_IN_ROOT), "inner");
	SAME_TEXT(read_how(dir, "absolute", RESOLVE_IN_ROOT), "inner");
	SAME_TEXT(read_how(dir, "up", RESOLVE_IN_ROOT), "<ENOENT>");
	SAME_TEXT(read_how(OK(open("file", O_RDONLY)), "/", RESOLVE_IN_ROOT), "<ENOTDIR>");
}

FILE_CASE(links_and_mounts)
{
	const char *magic = fd_path(OK(open("other", O_RDONLY)));

	SAME_TEXT(read_how(AT_FDCWD, "dirlink/inner", RESOLVE_NO_SYMLINKS), "<ELOOP>");
	SAME_TEXT(read_how(AT_FDCWD, "dirlink/inner", RESOLVE_NO_MAGICLINKS), "inner");
	SAME_TEXT(read_how(AT_FDCWD, magic, RESOLVE_NO_MAGICLINKS), "<ELOOP>");
	OK(open_how(AT_FDCWD, "link", O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS));
	SAME_TEXT(read_how(AT_FDCWD, "dir/inner", RESOLVE_NO_XDEV), "inner");
	SAME_TEXT(read_how(AT_FDCWD, "/proc/version", RESOLVE_NO_XDEV), "<EXDEV>");
}

FILE_CASE(what_is_unknown_is_refused)
{
	uint64_t longer[8] = {[7] = 1};

	FAILS(open_how(AT_FDCWD, "file", UINT64_C(1) << 60, 0), EINVAL);
	FAILS(open_how(AT_FDCWD, "file", O_PATH | O_RDWR, 0), EINVAL);
	FAILS(open_how(AT_FDCWD, "file", 0, RESOLVE_BENEATH | RESOLVE_IN_ROOT), EINVAL);
	FAILS(syscall(SYS_openat2, AT_FDCWD, "file", longer, 8), EINVAL);
	FAILS(syscall(SYS_openat2, AT_FDCWD, "file", longer, sizeof(longer)), E2BIG);
	OK(syscall(SYS_openat2, AT_FDCWD, "file", longer, sizeof(longer) - 8));
}
