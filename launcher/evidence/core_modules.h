/*
 * A debugger needs the program and the libraries of a crashed process. Those that the host lacks,
 * because a guest built them or an image holds them, are copied into a directory beside the core.
 */
#pragma once

#include "base/seqpacket.h"
#include "base/wire.h"

struct core_modules {
	struct host_fd parent; /* borrowed, as the next two are */
	const char *parent_path;
	const char *name; /* of the directory, which is made on first need */
	uint64_t room;

	bool is_made;
	bool lacks_some;
	uint64_t bytes;
	char *program;		   /* where the host has the program now; or NULL */
	struct wire_writer copies; /* as cordon-core takes them */
};

/* `in` and `fds` are the rest of a packet of protocol/crash.h. */
void core_modules_keep(struct core_modules *modules, struct wire_reader *in,
		       const struct passed_fds *fds, const char *program_name);
/* Removes the copies. */
void core_modules_remove(const struct core_modules *modules);
void core_modules_free(struct core_modules *modules);

/* A guest's text as a file's name that is neither hidden, an option nor in need of quotes. */
char *core_modules_plain_name(const char *text);

/* Makes a new file. If `wanted` is taken, a number is added. The caller frees `*name`. */
int core_modules_create(struct host_fd directory, const char *wanted, char **name,
			struct host_fd *out);
