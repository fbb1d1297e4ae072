/* Reads the headers of a program, which a guest may have written and may be rewriting. */
#pragma once

#include <limits.h>

#include "base/fd.h"
#include "protocol/loader.h"

/* As much as Linux reads to tell what a file is, which also bounds a `#!` line. */
enum {
	PROGRAM_HEAD_BYTES = 256
};

struct program_head {
	char bytes[PROGRAM_HEAD_BYTES]; /* zeros past the end of the file */
};

struct script_line {
	char interpreter[PROGRAM_HEAD_BYTES];
	char argument[PROGRAM_HEAD_BYTES];
	bool has_argument;
};

int program_read_head(struct host_fd file, struct program_head *out);

static inline bool program_is_script(const struct program_head *head)
{
	return head->bytes[0] == '#' && head->bytes[1] == '!';
}

/* Gives -ENOEXEC for a line that Linux would not run. */
int program_parse_script(const struct program_head *head, struct script_line *out);
/* Gives -ENOEXEC for what Linux would not run. `interpreter` is left empty for a static program. */
int program_parse_elf(struct host_fd file, const struct program_head *head,
		      struct loader_image *out, char interpreter[PATH_MAX]);
