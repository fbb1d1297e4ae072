/* Directories of cordon's own, by descriptor. No link is ever followed. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

int directory_open(struct host_fd parent, const char *name, struct host_fd *out);
/* Opens it too, after making it if need be. */
int directory_make(struct host_fd parent, const char *name, struct host_fd *out);

/* Adds every name but `.` and `..` to `names`. */
int directory_list(struct host_fd directory, struct text_list *names);

bool directory_is_empty(struct host_fd parent, const char *name);

/* Removes everything in it, however deep. */
int directory_clear(struct host_fd directory);
/* Removes whatever has this name, if anything has. */
int directory_remove(struct host_fd parent, const char *name);

/* Takes a shared lock that lasts while this description is open. */
int directory_mark_in_use(struct host_fd directory);
/* Whether another description has that lock. Asking takes no lock. */
bool directory_is_in_use(struct host_fd directory);
