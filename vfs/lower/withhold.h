/*
 * Files that are withheld by default. The VFS only notices the candidates of protocol/candidates.h.
 * The launcher reads each, and answers whether guests get the file, a copy that stands in for it,
 * or nothing. Without an answer, they get nothing.
 */
#pragma once

#include "vfs/tree/tree.h"

/* `channel` leads to the launcher; it is borrowed, and may be none. */
void withhold_start(struct host_fd channel);
/* Drops the verdict on a node, with its copy. Call it before the node is freed. */
void withhold_forget(struct node *node);

bool withhold_matches_name(const char *name);
/* Whether guests get the host's file at `entry` as it is. */
bool withhold_shows(const struct entry *entry, const struct statx *status);

/*
 * Brings the verdict on a host's file up to date, and with it the node's size. Returns whether the
 * file is denied. The caller holds the node's lock.
 */
bool withhold_judge(struct node *node, const struct statx *status);
/* Whether guests read a copy that differs from the file. If so, it gives the file's own size. */
bool withhold_alters(struct node *node, uint64_t *host_size);

/*
 * As host_open(), but it opens the copy if there is one, and then sets `status` to the copy's
 * identity and size. -ESTALE means that the host has replaced the file, or that it has to be judged
 * again. If `out` is the file already, it needs no pin.
 */
int withhold_open(struct node *node, struct host_pin pin, int flags, struct host_file *out,
		  struct statx *status);

/* Whether the launcher has a say on the files in this directory. */
bool withhold_asks_in(const struct node *directory);
/* Asks which other files the secret names in the directory stand for, which become candidates.
 * Returns 1 if there are any. */
int withhold_ask_aliases(struct node *node);
/* Does that for every link in the project that might lead to this file of the host's. It may wait.
 */
int withhold_await_links(struct node *node);
