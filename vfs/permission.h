/*
 * Permission checks, as the kernel makes them for the caller's credentials. Root passes them, since
 * all that it changes is the scratch layer; a withheld file is withheld from root too.
 */
#pragma once

#include "vfs/tree/credentials.h"

/* `mode` is of R_OK, W_OK and X_OK. */
int may_access(struct node *node, int mode);
/* Whether the directory may become the working directory. */
int may_enter(struct node *directory);
int may_add_name(struct node *directory);
int may_remove_name(struct entry *entry, struct node *node);
/* As may_access(), but the refusal of a withheld file is reported to the operator. */
int may_read_content(const struct vfs_caller *caller, struct node *node, int mode);
