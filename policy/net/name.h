/* Host names. One that has this type is canonical, and those same bytes are checked and used. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct net_name {
	char text[254];
};

/*
 * Lowers the case and drops a final dot. Refuses all but labels of ASCII letters, digits, `-` and
 * `_`, and whatever a resolver could read as an address, such as 0x7f.1.
 */
bool net_name_parse(const char *text, size_t size, struct net_name *out);

/* Whether `name` has one or more whole labels before `domain`. */
bool net_name_below(const struct net_name *name, const char *domain);

/* localhost, or a name below it. */
bool net_name_is_localhost(const struct net_name *name);
