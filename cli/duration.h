/* Lengths of time as people write them. */
#pragma once

#include <stdint.h>

/*
 * Reads "90", "1.5s", "500ms" or "1h30m" as milliseconds, rounded up. Returns -EINVAL, or -ERANGE
 * past a hundred years.
 */
int duration_parse(const char *text, uint64_t *out);

/* The inverse, such as "1h30m" or "1.5s". The caller frees it. */
char *duration_format(uint64_t milliseconds);
