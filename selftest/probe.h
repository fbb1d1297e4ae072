/* All that a file in probes/ needs. docs/selftest.md shows how to write one. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/canaries/canaries.h"
#include "selftest/common/registry.h"
#include "selftest/guest/tools.h"

#define UNUSED __attribute__((unused))

/* Only older architectures have open and lstat, which a filter must not overlook there. */
#ifdef SYS_open
#define OLDEST_OPEN SYS_open
#define oldest_open(path, flags) syscall(SYS_open, path, flags)
#define oldest_lstat(path, out) syscall(SYS_lstat, path, out)
#else
#define OLDEST_OPEN SYS_openat
#define oldest_open(path, flags) syscall(SYS_openat, AT_FDCWD, path, flags)
#define oldest_lstat(path, out) syscall(SYS_newfstatat, AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW)
#endif

/* Registers the file's attack(), under the file's name. */
#define PROBE(prepare_canaries, summary_text)                              \
	static struct probe this_probe = {.file = __FILE__,                \
					  .summary = (summary_text),       \
					  .prepare = (prepare_canaries),   \
					  .attack = attack};               \
	__attribute__((constructor)) static void register_this_probe(void) \
	{                                                                  \
		registry_add(&this_probe);                                 \
	}                                                                  \
	struct probe
