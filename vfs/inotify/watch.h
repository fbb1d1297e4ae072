/*
 * Guests' watches on nodes, and the kernel's watches that feed them. A watch belongs to a node, so
 * it outlasts copy-up. The caller holds the lock in inotify.c.
 */
#pragma once

#include "vfs/inotify/queue.h"

/* The events of reading, which the kernel is asked for only if a guest wants them. */
#define READING (IN_ACCESS | IN_CLOSE_NOWRITE)

/* Of all instances together. It may be read without the lock. */
extern atomic_size_t watch_count;

/* `inotify` is the instance of the kernel's that is to watch for guests, and is borrowed. */
void watch_start(struct host_fd inotify);

/* As inotify_add_watch(2). */
int watch_set(struct instance *instance, struct node *node, uint32_t mask);
int watch_remove(struct instance *instance, int number);
void watch_remove_all(struct instance *instance);

void watch_report(struct node *node, struct watch_event event);
/* To the watches of the entry's directory, about the file that has or had that name. */
void watch_report_name(const struct entry *entry, const struct node *node, uint32_t event,
		       uint32_t cookie);
/* To the file's own watches, and to those of its directory. */
void watch_report_file(struct node *node, uint32_t event);
void watch_report_gone(struct node *node);

/* Reports one of the kernel's events, other than an overflow. */
void watch_take_event(const struct inotify_event *event);
