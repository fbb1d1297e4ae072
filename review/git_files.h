/* Files that cordon has made for a git directory, and that wait in a workspace. */
#pragma once

#include "base/vector.h"

struct git_file {
	char *name;    /* relative to the git directory */
	char *content; /* the path of the file that waits; NULL if `name` is to be removed */
};

/* Starts zeroed. A file that names another comes after it. */
struct git_files {
	VECTOR_FIELDS(struct git_file);
};

#define scoped_git_files __attribute__((cleanup(git_files_free))) struct git_files

/* `content` may be NULL. Both are copied. */
void git_files_add(struct git_files *files, const char *name, const char *content);
/* Puts the bytes in a new file in `workspace`, and adds that. */
int git_files_write(struct git_files *files, const char *workspace, const char *name,
		    const void *data, size_t size);
void git_files_free(struct git_files *files);
