/* Reads the figures that the kernel publishes in /proc. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The text of a file, or "" if it cannot be read. The caller frees it. */
char *account_read(const char *path);
char *account_of(pid_t id, const char *name);

/* The number after `label`, or 0 if that is missing. */
uint64_t account_number(const char *text, const char *label);
/* The same for a figure in kB. */
uint64_t account_bytes(const char *text, const char *label);

/* The number in a file of /proc/sys. */
uint64_t account_setting(const char *path, uint64_t otherwise);
