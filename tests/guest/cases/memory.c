/* Arguments and results beside pages that cannot be read or written. */
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "tests/guest/guest.h"

/* Places the bytes so that the last is the last readable one. */
static char *at_edge(const char *data, size_t size)
{
	return memcpy(page_edge(PROT_NONE) - size, data, size);
}

FILE_CASE(path_may_end_at_the_edge)
{
	SAME_TEXT(content(at_edge("other", sizeof("other"))), "other");
	OK(rename(at_edge("file", sizeof("file")), at_edge("new", sizeof("new"))));
}

FILE_CASE(path_may_cross_pages)
{
	char *path = page_edge(PROT_READ | PROT_WRITE) - 4;

	memcpy(path, "dir/inner", sizeof("dir/inner"));
	SAME_TEXT(content(path), "inner");
}

FILE_CASE(path_may_not_run_off_the_edge)
{
	char *endless = at_edge("file", 4);

	FAILS(open(endless, O_RDONLY), EFAULT);
	FAILS(unlink(endless), EFAULT);
	FAILS(rename("other", endless), EFAULT);
	FAILS(symlink(endless, "new"), EFAULT);
	SAME_TEXT(listing("."), TREE_NAMES);
}

CASE(endless_path_is_too_long)
{
	FAILS(open(at_edge(repeated("a", PATH_MAX), PATH_MAX), O_RDONLY), ENAMETOOLONG);
	FAILS(open(repeated("a/", 1 << 20), O_RDONLY), ENAMETOOLONG);
}

CASE(wild_paths)
{
	const int plain_calls[] = {
#ifdef SYS_open
		SYS_open,  SYS_stat,   SYS_access,   SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_chmod,
#endif
		SYS_chdir, SYS_execve, SYS_truncate, SYS_statfs};
	const int at_calls[] = {SYS_openat,  SYS_newfstatat, SYS_faccessat,
				SYS_mkdirat, SYS_unlinkat,   SYS_fchmodat};
	char *unmapped = page_edge(PROT_NONE);
	const uintptr_t addresses[] = {0, 1, (uintptr_t)unmapped, 1UL << 63, UINTPTR_MAX};

	OK(munmap(unmapped, PAGE));
	for (size_t i = 0; i < ARRAY_LENGTH(addresses); i++) {
		for (size_t call = 0; call < ARRAY_LENGTH(plain_calls); call++)
			check_error(syscall(plain_calls[call], addresses[i], 0L, 0L), EFAULT,
				    text("call %d on %#lx", plain_calls[call], addresses[i]));
		for (size_t call = 0; call < ARRAY_LENGTH(at_calls); call++)
			check_error(syscall(at_calls[call], AT_FDCWD, addresses[i], 0L, 0L), EFAULT,
				    text("call %d on %#lx", at_calls[call], addresses[i]));
	}
}

FILE_CASE(result_may_end_at_the_edge)
{
	char *edge = page_edge(PROT_NONE);
	size_t size = strlen(current_directory()) + 1;

	OK(raw_stat("file", edge - sizeof(struct stat)));
	OK(syscall(SYS_statx, AT_FDCWD, "file", 0, STATX_BASIC_STATS, edge - sizeof(struct statx)));
	OK(syscall(SYS_statfs, "file", edge - sizeof(struct statfs)));
	EQUAL(raw_readlink("link", edge - 4, PAGE), 4);
	EQUAL(syscall(SYS_getcwd, edge - size, PAGE), size);
}

static void check_results_fault(char *buffer)
{
	FAILS(raw_stat("file", buffer), EFAULT);
	FAILS(syscall(SYS_fstat, OK(open("file", O_RDONLY)), buffer), EFAULT);
	FAILS(syscall(SYS_statx, AT_FDCWD, "file", 0, STATX_BASIC_STATS, buffer), EFAULT);
	FAILS(syscall(SYS_statfs, "file", buffer), EFAULT);
	FAILS(raw_readlink("link", buffer, 64), EFAULT);
	FAILS(syscall(SYS_getcwd, buffer, PAGE), EFAULT);
	FAILS(syscall(SYS_getdents64, OK(open("dir", O_RDONLY)), buffer, PAGE), EFAULT);
	FAILS(syscall(SYS_uname, buffer), EFAULT);
	FAILS(syscall(SYS_prlimit64, getpid(), RLIMIT_NOFILE, NULL, buffer), EFAULT);
	FAILS(syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, buffer), EFAULT);
}

FILE_CASE(result_may_not_cross_the_edge)
{
	check_results_fault(page_edge(PROT_NONE) - 2);
	check_results_fault((char *)1);
}

FILE_CASE(read_only_page_is_never_written)
{
	const char *zeroes = page_edge(PROT_READ);
	char *edge = page_edge(PROT_READ);

	check_results_fault(edge);
	check_results_fault(edge - 2);
	CHECK(memcmp(edge, zeroes, PAGE) == 0);
}

FILE_CASE(faulted_listing_loses_nothing)
{
	int fd = OK(open("empty", O_RDONLY));
	char entries[4096];

	FAILS(syscall(SYS_getdents64, fd, page_edge(PROT_READ), PAGE), EFAULT);
	EQUAL(getdents64(fd, entries, sizeof(entries)), 48);
}

FILE_CASE(structures_may_not_cross_the_edge)
{
	char *cut = page_edge(PROT_NONE) - 8;

	FAILS(syscall(SYS_utimensat, AT_FDCWD, "file", cut, 0), EFAULT);
	FAILS(syscall(SYS_setxattr, "file", "user.a", cut, 16, 0), EFAULT);
	FAILS(syscall(SYS_fcntl, OK(open("file", O_RDWR)), F_SETLK, cut), EFAULT);
}

/* A leaf function can pass a buffer on a page of the stack that nothing has touched yet. */
CASE(result_grows_the_stack)
{
	struct stat *far_down = (struct stat *)((char *)__builtin_frame_address(0) - (2 << 20));

	OK(raw_stat("/", far_down));
	CHECK(S_ISDIR(far_down->st_mode));
}
