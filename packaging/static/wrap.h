/*
 * What a static program uses in place of a function that would depend on the host's libraries.
 * The linker sends every call of NAME, also a library's, to WRAP(NAME), from which REAL(NAME)
 * reaches the original. rules.mk finds the names by searching this folder for WRAP.
 */
#pragma once

#define REAL(name) __real_##name
#define WRAP(name) __wrap_##name

/* Declares both, with the type that a header gives the function. */
#define WRAPPED(name) extern __typeof__(name) REAL(name), WRAP(name)
