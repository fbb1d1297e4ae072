/*
 * Access control lists, in the form that their extended attributes have; see acl(5). A sandbox has
 * one user, so they are kept and inherited, but the mode alone decides what that user may do.
 *
 * The mode is also the truth for the three entries that it mirrors, so chmod(2) need not know of
 * them.
 */
#pragma once

#include <linux/xattr.h>

#include "vfs/api/calls.h"

bool acl_is_name(const char *name);
/* Setting such a value removes the list. */
bool acl_is_empty(const void *value, size_t size);
/* Whether the value is a list that Linux takes. The functions below need one. */
bool acl_is_valid(const void *value, size_t size);
/* Whether it says more than a mode can. */
bool acl_is_extended(size_t size);
mode_t acl_to_mode(const void *value, size_t size);
void acl_take_mode(void *value, size_t size, mode_t mode);
