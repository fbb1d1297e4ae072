/* The calls that are a special case of a more general one. */
#include <sched.h>

#include "syscalls/handlers/alias.h"

ALIAS(renameat, renameat2, args->from_dir, args->from, args->to_dir, args->to, 0)
ALIAS(faccessat, faccessat2, args->dir, args->path, args->mode, 0)
ALIAS(fchmodat, fchmodat2, args->dir, args->path, args->mode, 0)
ALIAS(accept, accept4, args->fd, args->address, args->length, 0)
ALIAS(semop, semtimedop, args->id, args->operations, args->count, {0})

/* These may sync a file's data, so the names are synced first. The kernel then runs the call. */
ALIAS(fdatasync, fsync, args->fd)
ALIAS(pwritev2, fsync, args->fd)
ALIAS(msync, fsync, {-1})

#if HAS_LEGACY_CALLS
ALIAS(mkdir, mkdirat, CWD, args->path, args->mode)
ALIAS(mknod, mknodat, CWD, args->path, args->mode, args->device)
ALIAS(symlink, symlinkat, args->text, CWD, args->path)
ALIAS(link, linkat, CWD, args->from, CWD, args->to, 0)
ALIAS(unlink, unlinkat, CWD, args->path, 0)
ALIAS(rmdir, unlinkat, CWD, args->path, AT_REMOVEDIR)
ALIAS(rename, renameat2, CWD, args->from, CWD, args->to, 0)
ALIAS(open, openat, CWD, args->path, args->flags, args->mode)
ALIAS(creat, openat, CWD, args->path, O_CREAT | O_WRONLY | O_TRUNC, args->mode)
ALIAS(stat, newfstatat, CWD, args->path, args->status, 0)
ALIAS(lstat, newfstatat, CWD, args->path, args->status, AT_SYMLINK_NOFOLLOW)
ALIAS(access, faccessat2, CWD, args->path, args->mode, 0)
ALIAS(readlink, readlinkat, CWD, args->path, args->buffer, args->size)
ALIAS(chmod, fchmodat2, CWD, args->path, args->mode, 0)
ALIAS(chown, fchownat, CWD, args->path, args->uid, args->gid, 0)
ALIAS(lchown, fchownat, CWD, args->path, args->uid, args->gid, AT_SYMLINK_NOFOLLOW)
ALIAS(utimes, futimesat, CWD, args->path, args->times)
ALIAS(inotify_init, inotify_init1, 0)
ALIAS(fork, clone, 0)
ALIAS(vfork, clone, .flags = CLONE_VM | CLONE_VFORK)
ALIAS(pipe, pipe2, args->ends, 0)
ALIAS(eventfd, eventfd2, args->count, 0)
ALIAS(epoll_create, epoll_create1, args->size > 0 ? 0 : UINT32_MAX)
ALIAS(getpgrp, getpgid, 0)
#endif
