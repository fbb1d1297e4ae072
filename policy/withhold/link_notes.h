/*
 * What the last search for links found in each directory of a large project. A directory whose
 * ctime is the same still has the same names, so the next search needs one stat(2) for it. The
 * notes are only a cache: any that are missing or damaged cost nothing but time.
 */
#pragma once

#include <sys/stat.h>

#include "base/id_map.h"
#include "base/text.h"
#include "base/wire.h"

struct directory_names {
	struct text_list subdirectories;
	struct text_list candidates;
};

/* Starts zeroed, which notes nothing. */
struct link_notes {
	const char *place; /* the directory that they are kept in */
	uint64_t key;	   /* the hash of what they are about */
	dev_t device;
	char *earlier; /* the file's bytes */
	size_t earlier_size;
	struct id_map by_path;
	struct wire_writer next;
	size_t directories;
	bool has_news;
};

/* `place` is borrowed, and may be NULL. `patterns` are those of the candidates. */
void link_notes_open(struct link_notes *notes, const char *place, const char *top,
		     char *const *patterns);
void link_notes_free(struct link_notes *notes);

/* Returns false unless the directory is as it was noted. Any number of threads may call this. */
bool link_notes_recall(const struct link_notes *notes, const char *path, const struct stat *status,
		       struct directory_names *out);

/* `status` was taken before the directory was read. */
void link_notes_add(struct link_notes *notes, const char *path, const struct stat *status,
		    const struct directory_names *names, bool is_news);
void link_notes_save(struct link_notes *notes);
