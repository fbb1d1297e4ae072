/*
 * Values with which programs still start: a number for a port, an address for a URL. They are
 * chosen by the name alone, since even the form of the real value would say something about it.
 */
#pragma once

/* What a masked value has in it, unless it has to be of a fixed form. */
#define DOTENV_MASK "cordon-masked"

/* The caller frees it. NULL means that the variable is better left unset. */
char *dotenv_harmless_value(const char *name);
