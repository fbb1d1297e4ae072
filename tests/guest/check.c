#include <stdarg.h>

#include "tests/guest/guest.h"

enum {
	EXIT_SKIPPED = 77
};

static const char *error_name(int error)
{
	const char *name = error ? strerrorname_np(error) : "success";

	return name ? name : text("errno %d", error);
}

long check_ok(long result, const char *what)
{
	if (result != -1)
		return result;
	dprintf(STDERR_FILENO, "%s: expected success, got %s\n", what, error_name(errno));
	_exit(1);
}

void check_error(long result, int expected, const char *what)
{
	int actual = result == -1 ? errno : 0;

	if (actual != expected)
		dprintf(STDERR_FILENO, "%s: expected %s, got %s\n", what, error_name(expected),
			error_name(actual));
}

void check_equal(long actual, long expected, const char *what)
{
	const char *cause = actual == -1 ? error_name(errno) : text("0%lo", actual);

	if (actual != expected)
		dprintf(STDERR_FILENO, "%s: expected %ld, got %ld (%s)\n", what, expected, actual,
			cause);
}

void check_text(const char *actual, const char *expected, const char *what)
{
	if (strcmp(actual, expected) != 0)
		dprintf(STDERR_FILENO, "%s: expected \"%.300s\", got \"%.300s\"\n", what, expected,
			actual);
}

void skip(const char *reason)
{
	dprintf(STDERR_FILENO, "%s\n", reason);
	_exit(EXIT_SKIPPED);
}

char *text(const char *format, ...)
{
	char *result;
	va_list arguments;

	va_start(arguments, format);
	OK(vasprintf(&result, format, arguments));
	va_end(arguments);
	return result;
}

char *repeated(const char *piece, size_t count)
{
	size_t size = strlen(piece);
	char *result = calloc(size * count + 1, 1);

	for (size_t i = 0; i < size * count; i++)
		result[i] = piece[i % size];
	return result;
}
