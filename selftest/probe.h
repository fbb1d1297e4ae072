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
