/* Where a shell would end an assignment, which quotes and brackets can carry over many lines. */
#pragma once

/*
 * `value` follows the `=`. Returns the newline or the NUL that ends it. Returns NULL if something
 * is left open, is nested too deeply, or starts a here-document.
 */
const char *shell_line_end(const char *value);
