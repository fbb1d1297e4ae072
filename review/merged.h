/* The tree as the guest sees it: the scratch layer over the host as it is now. */
#pragma once

#include "layer/layer.h"
#include "protocol/deny_rules.h"
#include "review/walker.h"

/* What has a name there. Starts zeroed, which is nothing. */
struct seen {
	mode_t mode;
	bool withheld; /* the guest may not read it */
	uint64_t size;
	struct timespec mtime;
	struct layer_node *node; /* NULL if the journal says nothing of it */
	char *host; /* the host's path that has its content or its other names, if any */
};

#define scoped_seen __attribute__((cleanup(seen_free))) struct seen

struct scene {
	struct layer *layer;
	const char *sandbox_path;
	struct cursor cursor;
	struct file_id hidden; /* the state directory */
	struct deny_rules deny_rules;
	struct withheld *withheld; /* see review/withheld.h */
	bool running;		   /* so a backing file that is missing has just been removed */
};

void seen_free(struct seen *seen);

/* A directory at which a part of the view starts, such as the target. */
int seen_part(struct scene *scene, const char *path, struct seen *out);
/* The guest's own files anywhere, and none of the host's. */
void seen_scratch_root(struct scene *scene, struct seen *out);

int seen_child(struct scene *scene, const struct seen *directory, const char *name,
	       struct seen *out);
/* As seen_child() for each component. No link is followed. */
int seen_below(struct scene *scene, const struct seen *directory, const char *path,
	       struct seen *out);

/* Add the names that the guest has changed something at or below, and all names. Some are gone. */
void seen_list_changed(const struct seen *directory, struct text_list *names);
int seen_list(struct scene *scene, const struct seen *directory, struct text_list *names);
/* Sorts, and leaves each name once. */
void names_settle(struct text_list *names);
/* For a list that is sorted so. */
bool names_include(const struct text_list *names, const char *name);

/* Where a regular file's content is, for a library that wants a path. The caller frees it. */
char *seen_content_path(const struct scene *scene, const struct seen *file);
int seen_open(struct scene *scene, const struct seen *file, struct host_fd *out);
/* A file's content or a link's text, as host_fd_read_all(). */
ssize_t seen_read(struct scene *scene, const struct seen *file, size_t limit, char **out);

/* A FIFO, a socket or a device. */
static inline bool is_special(mode_t mode)
{
	return mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode);
}
