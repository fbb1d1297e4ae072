/*
 * Takes the credentials out of a settings file, and leaves every other byte as it is. No library
 * edits all of these formats in place, and a parser would pass over a token in a comment. So this
 * works on what INI, Git's configuration, YAML, TOML, JSON and XML have in common: a name, a
 * separator and a value.
 */
#pragma once

#include "base/wire.h"

/* Appends `text` without its credentials to `out`. Returns whether it had any. */
bool redact(const char *text, struct wire_writer *out);

/* The same, for text that is no settings: only the logins and tokens in its URLs go. */
bool redact_logins(const char *text, struct wire_writer *out);
