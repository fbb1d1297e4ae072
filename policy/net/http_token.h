/* Verbs and the names of header fields, which HTTP calls tokens. */
#pragma once

#include <stdbool.h>

bool http_is_token_byte(unsigned char byte);
bool http_is_token(const char *text);

/* Case does not matter, and neither does `_` for `-`, which CGI cannot tell apart. */
bool http_name_is(const char *name, const char *other);
/* `names` ends with NULL. */
bool http_name_in(const char *name, const char *const names[]);
