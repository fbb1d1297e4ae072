#pragma once

/*
 * Creates an executable that prints `message` and needs no other file, so that it shows itself
 * even where it can open nothing. It also serves as an ELF interpreter. `interpreter` is its own
 * PT_INTERP, or NULL. Returns 0, or -1 with errno set.
 */
int tiny_program_create(const char *path, const char *message, const char *interpreter);
