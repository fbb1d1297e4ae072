/* Amounts of bytes as people write them. */
#pragma once

#include <stdint.h>

/*
 * Reads "4096", "512K", "1.5 GB" or "4Gi". Every unit is a power of 1,024, as with Docker. Returns
 * -EINVAL, or -ERANGE past an exbibyte.
 */
int size_parse(const char *text, uint64_t *out);

/* The inverse, in the largest unit that is exact. The caller frees it. */
char *size_format(uint64_t bytes);
/* For a glance, such as "12K" or "1.4G". The caller frees it. */
char *size_round(uint64_t bytes);
