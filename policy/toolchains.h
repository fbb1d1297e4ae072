/* The presets of --with: where each toolchain keeps its programs and caches. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

/* NULL follows the last. */
extern const char *const toolchain_names[];

/* `given` holds the values of --with, each of which may be a list with commas. */
int toolchains_check(const struct text_list *given, struct problem *problem);
bool toolchains_include(const struct text_list *given, const char *name);

/* What the host has of a toolchain. Starts zeroed. */
struct toolchain_files {
	struct text_list paths;	    /* they exist, and may have links in them */
	struct text_list roots;	    /* the directories that variables name */
	struct text_list variables; /* those, as NAME=VALUE */
	struct text_list avoided;   /* what sensitive_find() found, once it was needed */
};

#define scoped_toolchain_files __attribute__((cleanup(toolchain_files_free))) struct toolchain_files

/* Adds the toolchain to `out`, and leaves out what is sensitive. `homes` are the operator's. */
void toolchain_find(const char *name, const struct text_list *homes, struct toolchain_files *out);
/* As toolchain_find(), for a directory of PATH and the libraries that its programs look for. */
void toolchain_find_around(const char *directory, const struct text_list *homes,
			   struct toolchain_files *out);
void toolchain_files_free(struct toolchain_files *files);

/* The preset that shows the host's `path`, or NULL. */
const char *toolchain_showing(const struct text_list *homes, const char *path);
