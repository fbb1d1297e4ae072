#include "cli/masking/file_paths.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static bool is_path_byte(char byte)
{
	return (unsigned char)byte > ' ' && !strchr("\"'`=:,;()<>|&?", byte);
}

/* A path starts with a name that the host has, in / or in the current directory. */
bool is_inside_file_path(const char *text, size_t size, size_t start, size_t end)
{
	char top[NAME_MAX + 2] = "";
	size_t first = start;

	while (first > 0 && start - first < PATH_MAX && is_path_byte(text[first - 1]))
		first--;
	if (first == start && (end == size || !is_path_byte(text[end])))
		return false;
	for (size_t i = 0; i <= NAME_MAX && first + i < size && is_path_byte(text[first + i]);
	     i++) {
		if (i > 0 && text[first + i] == '/')
			break;
		top[i] = text[first + i];
	}
	return strcmp(top, "/") != 0 && (strcmp(top, "~") == 0 || access(top, F_OK) == 0);
}
