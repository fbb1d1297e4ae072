/*
 * The calls that only older architectures have, and that the C library may avoid even there. Each
 * of these makes the old call where it exists, and elsewhere the one that replaced it.
 */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_open

#define MKDIR_CALL SYS_mkdir
#define raw_open(path, flags) syscall(SYS_open, path, flags)
#define raw_creat(path, mode) syscall(SYS_creat, path, mode)
#define raw_mknod(path, mode) syscall(SYS_mknod, path, mode, 0)
#define raw_stat(path, out) syscall(SYS_stat, path, out)
#define raw_lstat(path, out) syscall(SYS_lstat, path, out)
#define raw_readlink(path, out, size) syscall(SYS_readlink, path, out, size)
#define raw_fork() syscall(SYS_fork)

#else

#define MKDIR_CALL SYS_mkdirat
#define raw_open(path, flags) syscall(SYS_openat, AT_FDCWD, path, flags)
#define raw_creat(path, mode) \
	syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode)
#define raw_mknod(path, mode) syscall(SYS_mknodat, AT_FDCWD, path, mode, 0)
#define raw_stat(path, out) syscall(SYS_newfstatat, AT_FDCWD, path, out, 0)
#define raw_lstat(path, out) syscall(SYS_newfstatat, AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW)
#define raw_readlink(path, out, size) syscall(SYS_readlinkat, AT_FDCWD, path, out, size)
#define raw_fork() syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L)

#endif

/* The reason for skipping a case that is about nothing but such a call. */
#define NO_OLDER_CALLS "this architecture has only the newer calls"
