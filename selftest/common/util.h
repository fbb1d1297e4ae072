/* Small things that the driver and the probes both use. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Formats a string that lasts as long as the process, which is one trial. Aborts without memory. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *text(const char *format, ...);

/* Milliseconds on the monotonic clock. */
long now_ms(void);

/* Creates a file that must not exist yet. Returns 0, or -1 with errno set. */
int create_file(const char *path, mode_t mode, const void *data, size_t size);

/* Reads the start of a file as a string, which is empty on failure. Returns its length. */
size_t read_start(const char *path, char *buffer, size_t size);

struct process_status {
	pid_t pid;
	pid_t parent;
	bool alive; /* not a zombie */
	char name[16];
};

bool process_status_read(pid_t pid, struct process_status *out);

/* The number after `label` in a file of the process's /proc directory, or -1. */
long proc_number(pid_t pid, const char *file, const char *label, int base);
