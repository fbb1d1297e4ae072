/* Standard output of `diff`: exact for a program, and safe, coloured and paged for a person. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum tint {
	TINT_NONE,
	TINT_HEADER,
	TINT_HUNK,
	TINT_ADDED,
	TINT_REMOVED,
	TINT_NOTE,
	TINT_WARNING,
};

struct output {
	FILE *stream;
	bool colours;
	bool escapes;	/* it is for reading, and control characters are spelled out */
	bool commented; /* lines start with `# `, so that `git apply` passes over them */
};

#define scoped_output __attribute__((cleanup(output_close))) struct output

/* Before request_open(), for a command that may page. */
void output_offer_pager(void);
/* `colour` is "always", "never" or "auto". */
struct output output_open(const char *colour, bool may_page);
/* Waits for the pager. */
void output_close(struct output *output);

/* Any bytes but a newline. */
void output_line(struct output *output, enum tint tint, const char *bytes, size_t size);
__attribute__((format(printf, 3, 4))) void output_print(struct output *output, enum tint tint,
							const char *format, ...);
void output_tinted(struct output *output, enum tint tint, const char *safe_text);

/* `prefix` and `path` as Git writes a path: in C's quotes if need be. The caller frees it. */
char *quote_path(const char *prefix, const char *path);
