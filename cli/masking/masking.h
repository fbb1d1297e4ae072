/*
 * Keeps the values of variables out of what cordon stores and prints. A value becomes ${NAME}, and
 * a part or an encoding of it ${NAME...}, so a guest can hide only what the operator gave it.
 *
 * say() and json_of_text() do this for their callers. Whoever cuts text short must do it first.
 */
#pragma once

#include "base/wire.h"
#include "cli/masking/string_search.h"

/* Each is NAME=VALUE, or the NAME of one of ours. Plain settings are passed over. */
void masking_add_variables(char *const *variables);
/* Each is a value of --secret. */
void masking_add_secrets(char *const *rules);

/*
 * Returns a copy of main()'s arguments to work with. The originals, which other users can see in
 * the process list, have each value overwritten as soon as it is added.
 */
char **masking_take_arguments(char **argv);

/* The caller frees the result. */
char *mask_text(const char *text);
/* The same, for text that may end in the middle of a value. */
char *mask_cut_text(const char *text);
/* Only the first `shown` bytes are written. The rest help to recognise a value that starts there.
 */
void mask_bytes(const void *bytes, size_t size, size_t shown, enum cut cut,
		struct wire_writer *out);
