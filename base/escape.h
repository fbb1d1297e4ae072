/* Makes text that a guest chose safe to show. The caller frees the results. */
#pragma once

#include <stddef.h>

/*
 * Valid UTF-8 on one line, with nothing that moves the cursor, reorders text or is invisible. Such
 * bytes become \n, \r, \t or \xNN, and a backslash is doubled, so the original can be recovered.
 */
char *escape_text(const char *text);

/*
 * One shell word, quoted only if need be, for a line that escape_text() will process as a whole:
 * where that makes escapes, they land inside $'...', which gives the shell the original back.
 */
char *escape_shell_word(const char *text);

/* As escape_text(), for several lines of any bytes: newlines, tabs and backslashes stay as they
 * are. */
char *escape_lines(const char *bytes, size_t size);
