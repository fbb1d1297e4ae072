/*
 * The nodes that guests watch, and the kernel's watches that feed them. A watch belongs to a node,
 * so it outlasts copy-up. The caller holds the lock in inotify.c.
 */
#pragma once

#include <sys/inotify.h>

#include "base/seqpacket.h"
#include "protocol/watches.h"
#include "vfs/tree/tree.h"

/* The events of reading, which the kernel is asked for only if a guest wants them. */
#define READING (IN_ACCESS | IN_CLOSE_NOWRITE)

/* How many nodes are watched. It may be read without the lock. */
extern atomic_size_t watch_count;

/* `inotify` is the instance of the kernel's that is to watch for guests, and is borrowed. */
void watch_start(struct host_fd inotify);

/* Keeps the node until watch_release(), and returns its number for the emulator. */
int64_t watch_hold(struct node *node, uint32_t mask);
void watch_release(uint64_t number);

/* Sends an order that gets no answer, with `socket` unless that is NULL. */
void watch_tell(const struct watch_order *order, const struct passed_fds *socket);
/* Whether one has been sent since the last time that this was asked. */
bool watch_has_told(void);

/* The events that any of the node's watches may want. */
uint32_t watch_mask(const struct node *node);

/* `name` is NULL for an event of the node itself. */
void watch_report(struct node *node, uint32_t mask, uint32_t cookie, const char *name);
/* To the watches of the entry's directory, about the file that has or had that name. */
void watch_report_name(const struct entry *entry, const struct node *node, uint32_t event,
		       uint32_t cookie);
/* To the file's own watches, and to those of its directory. */
void watch_report_file(struct node *node, uint32_t event);
void watch_report_gone(struct node *node);

/* Reports one of the kernel's events. */
void watch_take_event(const struct inotify_event *event);
