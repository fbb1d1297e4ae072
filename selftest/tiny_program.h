/* The part of the self-test that is specific to the processor. */
#pragma once

/*
 * Creates an executable that prints `message` and needs no other file, so that it shows itself
 * even where it can open nothing. It also serves as an ELF interpreter. `interpreter` is its own
 * PT_INTERP, or NULL. Returns 0, or -1 with errno set.
 */
int arch_create_program(const char *path, const char *message, const char *interpreter);

/* open(2) for reading, through the kernel's other entries. */
int arch_open_i386(const char *path);
int arch_open_x32(const char *path);
