#pragma once

#include "vfs/tree/tree.h"

/* What the caller is to Git, as far as that matters in this directory. */
enum vfs_git_role git_role_in(const struct vfs_caller *caller, const struct node *directory);

/* Appends all its names, with `.` and `..`, as listing_store() does. */
int directory_write_names(struct node *directory, struct wire_writer *names);
