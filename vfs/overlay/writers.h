/* Whether a program is open for writing, which makes its exec fail with ETXTBSY. */
#pragma once

#include "vfs/tree/tree.h"

/* `content` is the file, opened for reading. */
bool writers_exist(struct node *node, struct host_fd content);
