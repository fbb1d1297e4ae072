/* The tree as the guest sees it: the scratch layer over the host as it is now. */
#pragma once

#include "layer/layer.h"
#include "protocol/deny_rules.h"
#include "review/walker.h"

/* What has a name there. Starts zeroed, which is nothing. */
struct merged_file {
	mode_t mode;
	bool withheld; /* the guest may not read it */
	uint64_t size;
	struct timespec mtime;
	struct layer_node *node; /* NULL if the journal says nothing of it */
	char *host;	  /* the host's path that has its content or its other names, if any */
	uint64_t backing; /* with neither of those: the backing file that has its content, if any */
	const struct merged_tree *elsewhere; /* if it is a checkpoint's, the tree of that */
	bool hides_host;		     /* it is a directory in a Git snapshot */
	bool shows_bases;		     /* it is a directory from merged_base_view() */
};

#define scoped_merged_file __attribute__((cleanup(merged_free))) struct merged_file

struct merged_tree {
	struct layer *layer;
	const char *sandbox_path;
	struct walker walker;
	struct file_id hidden; /* the state directory */
	struct deny_rules deny_rules;
	struct withheld *withheld; /* see review/withheld.h */
	bool had_dotenv;	   /* some run had the stand-ins of --dotenv */
	bool running;		   /* so a backing file that is missing has just been removed */
};

void merged_free(struct merged_file *file);

/* A directory at which a part of the view starts, such as the target. */
int merged_part(struct merged_tree *merged, const char *path, struct merged_file *out);
/* The guest's own files anywhere, and none of the host's. */
void merged_scratch_root(struct merged_tree *merged, struct merged_file *out);

int merged_child(struct merged_tree *merged, const struct merged_file *directory, const char *name,
		 struct merged_file *out);
/* As merged_child() for each component. No link is followed. */
int merged_below(struct merged_tree *merged, const struct merged_file *directory, const char *path,
		 struct merged_file *out);

/*
 * The same directory, with each changed file as it was before the change. A file whose base has not
 * been kept is there, but cannot be read. It borrows from `directory`.
 */
static inline struct merged_file merged_base_view(const struct merged_file *directory)
{
	struct merged_file view = *directory;

	view.shows_bases = true;
	return view;
}

/* The file that keeps this baseline's content, if the layer has it. Else `out->backing` is 0. */
void merged_base(struct merged_tree *merged, const struct baseline *baseline,
		 struct merged_file *out);

/* Whether the file has any content to read. Only a base can lack that. */
static inline bool merged_has_content(const struct merged_file *file)
{
	return file->host || file->node || file->backing;
}

/* The host's file that has a metacopy's content. `out->mode` is 0 if the host has it no more. */
int merged_metacopy(struct merged_tree *merged, struct layer_node *node, struct merged_file *out);

static inline bool merged_is_metacopy(const struct merged_file *file)
{
	return file->node && file->node->state.is_metacopy;
}

/* It is a metacopy, and the host has removed or replaced the file that had its content. */
static inline bool merged_is_lost(const struct merged_file *file)
{
	return merged_is_metacopy(file) && !file->host;
}

/* Add the names that the guest has changed something at or below, and all names. Some are gone. */
void merged_list_changed(const struct merged_file *directory, struct text_list *names);
int merged_list(struct merged_tree *merged, const struct merged_file *directory,
		struct text_list *names);
/* Sorts, and leaves each name once. */
void names_sort_unique(struct text_list *names);
/* For a list that is sorted so. */
bool names_include(const struct text_list *names, const char *name);

/* Where a regular file's content is, for a library that wants a path. The caller frees it. */
char *merged_content_path(const struct merged_tree *merged, const struct merged_file *file);
int merged_open(struct merged_tree *merged, const struct merged_file *file, struct host_fd *out);
/* A file's content or a link's text, as host_fd_read_all(). */
ssize_t merged_read(struct merged_tree *merged, const struct merged_file *file, size_t limit,
		    char **out);

/* A FIFO, a socket or a device. */
static inline bool is_special(mode_t mode)
{
	return mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode);
}
