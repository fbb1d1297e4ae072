/* Recognises the host's git directories in the project. */
#pragma once

#include "vfs/tree/tree.h"

/*
 * The git directory whose HEAD, refs or index the entry is a part of, or NULL. The caller holds no
 * directory's lock.
 */
struct node *git_directory_of(const struct entry *entry);

bool is_git_directory(struct node *directory);
/* Whether the entry lies in one, at any depth. */
bool git_directory_holds(const struct entry *entry);
