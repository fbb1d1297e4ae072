/* Reads which other programs a script starts. The text has a NUL after it. */
#pragma once

#include "base/text.h"

/* The words of the `#!` line that name programs: the interpreter, and what `env` is to start. */
void script_find_interpreters(const char *text, struct text_list *out);

bool script_is_for_shell(const char *text);

/* Whether the script at `path` seems to have a key or a token written into it. */
bool script_holds_credential(const char *path, const char *text);

/*
 * Adds the programs that a shell script passes its arguments to, as names or absolute paths, and
 * the scripts that it passes to interpreters. It only guesses, so some may not exist. `directory`
 * is the script's.
 */
void script_find_wrapped(const char *text, const char *directory, const char *home,
			 struct text_list *out);
