/*
 * Finds what --with shows, by reading the host's files. Nothing is run.
 *
 * A program is looked up in PATH, and followed through its links, its `#!` line and what it passes
 * its arguments to (program.c, script.c). Each step shows the installation that it lies in, which
 * is recognised by its shape (installation.c). What no program leads to, such as a cache, is listed
 * (places.c). Only the operator's files decide: the project's links are not followed, and its
 * scripts are not read.
 */
#pragma once

#include "base/path.h"
#include "base/text.h"

/* Where to look. All is borrowed. */
struct toolchain_host {
	const struct text_list *homes; /* the operator's, with links resolved */
	const char *path;	       /* the value of PATH */
	const char *target;	       /* or NULL */
	const char *project;	       /* the target, or the checkout that it is part of */
};

/* Starts with only `host` set. No path in it has a link before its last name, unless it says so. */
struct toolchain_search {
	struct toolchain_host host;
	struct text_list paths;	     /* the files and directories to show */
	struct text_list links;	     /* the links on the way to those */
	struct text_list link_texts; /* what each says */
	struct text_list roots;	     /* the directories that variables name, as written */
	struct text_list variables;  /* for guests, as NAME=VALUE */
	struct text_list conda;	     /* the conda environments among the installations */
	struct text_list copies;     /* the files that guests get a copy of */
	struct text_list copy_texts; /* what each holds */
	/* The programs that were asked for and those that they need, as they are started. */
	struct text_list needed;
	struct text_list refused; /* the programs that are left out, as they are started */
	struct text_list reasons; /* why each is, as a clause */
	struct text_list visited; /* what has been followed or searched */
	struct text_list avoided; /* what sensitive_find() found, once it was needed */
	struct text_list data;	  /* where all programs keep their data, once that was needed */
};

#define scoped_toolchain_search \
	__attribute__((cleanup(toolchain_search_free))) struct toolchain_search

void toolchain_search_free(struct toolchain_search *search);

/* Whether the project chose what is at `path`. */
bool search_is_projects(const struct toolchain_search *search, const char *path);
bool search_follows_projects_link(const struct toolchain_search *search,
				  const struct resolution *route);

/* True only the first time that it is asked about this kind of work on this path. */
bool search_visit(struct toolchain_search *search, const char *work, const char *path);

/* Whether `directory` is or holds the one in which all programs keep their data, and so logins. */
bool search_holds_data(struct toolchain_search *search, const char *directory);

/* Why `path` must not be shown unasked; as a clause, or NULL. */
const char *search_objection(struct toolchain_search *search, const char *path);

/* Whether `path` is among what has been found. */
bool search_shows(const struct toolchain_search *search, const char *path);

/* Adds the end of the route and its links. The caller has judged them. */
void search_add_route(struct toolchain_search *search, const struct resolution *route);

/*
 * Adds what a pattern of glob(3) matches in `directory`, and leaves out what is sensitive. The
 * operator may have moved any of it elsewhere with a link.
 */
void search_add_place(struct toolchain_search *search, const char *directory, const char *pattern);
/* The same for a directory that a program led to. Links that leave it are not followed. */
void search_add_within(struct toolchain_search *search, const char *directory, const char *pattern);
/* The same for its subdirectories, except hidden ones and those that toolchain_matches() finds. */
void search_add_directories(struct toolchain_search *search, const char *directory,
			    const char *except);

/* Takes ownership of `variable`. The first value for a name counts. */
void search_add_variable(struct toolchain_search *search, char *variable);

/* Adds the paths that a pattern of glob(3), with braces, matches in `directory`. */
void toolchain_glob(const char *directory, const char *pattern, struct text_list *out);
bool toolchain_has(const char *directory, const char *name);
/* Whether `name` matches one of the patterns of fnmatch(3), which are separated by spaces. */
bool toolchain_matches(const char *patterns, const char *name);
/* The first `most` bytes of a regular file and a NUL, for the caller to free; or NULL. */
char *toolchain_read(const char *path, size_t most);
