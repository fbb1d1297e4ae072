/*
 * Git's configuration files, as text in memory. git-config(1) has the syntax.
 *
 * libgit2 reads these only from a path, and opens whatever files they include, which must not be
 * left to a guest. The program that writes the project has to do without libgit2 anyway.
 */
#pragma once

#include "base/text.h"
#include "base/vector.h"

#define CONFIG_COMMENT "#"

enum {
	CONFIG_MOST_BYTES = 1 << 20
};

struct config_entry {
	char *key;   /* as `git config --list` prints it; CONFIG_COMMENT for a line of comment */
	char *value; /* "true" if the key stands alone */
	size_t start;
	size_t end; /* after its newline */
};

/* Starts zeroed. */
struct config_file {
	char *text;
	VECTOR(struct config_entry) entries;
};

#define scoped_config_file __attribute__((cleanup(config_file_free))) struct config_file

/* Returns false if Git would refuse it, or a continued line ends it. The caller frees `out` in
 * either case. */
bool config_file_parse(const char *text, size_t size, struct config_file *out);
void config_file_free(struct config_file *file);

void config_file_values(const struct config_file *file, const char *key, struct text_list *out);
bool config_file_has(const struct config_file *file, const char *key);
bool config_files_agree(const struct config_file *left, const struct config_file *right,
			const char *key);
/* Adds the keys whose values differ. Returns false if too much differs to be compared. */
bool config_files_compare(const struct config_file *left, const struct config_file *right,
			  struct text_list *keys);

/* Gives the key this one value, or none if that is NULL. Every other line stays as it is. */
bool config_file_set(struct config_file *file, const char *key, const char *value);

/* The middle of `section.subsection.name`, for the caller to free; empty if there is none. */
char *config_key_subsection(const char *key);
