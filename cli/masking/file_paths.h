/* Tells a file's path in running text from a URL, a request's path and a login such as scott/tiger.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the bytes from `start` to `end` of the text are a part of a file's path. */
bool is_inside_file_path(const char *text, size_t size, size_t start, size_t end);
