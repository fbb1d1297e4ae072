/* The kernel's inotify, which tells of the host's edits. */
#pragma once

#include <sys/inotify.h>

#include "vfs/tree/host.h"

/* Adds the events to the file's watch in an inotify instance. Returns the watch's number. */
int host_watch(struct host_fd inotify, struct host_fd file, uint32_t mask);
/* In bytes; 0 if there is no instance. */
int host_events_waiting(struct host_fd inotify);
/* Reads the events that wait now. A writer that never pauses cannot keep the reader here. */
void host_read_events(struct host_fd inotify, void (*take)(const struct inotify_event *event));
