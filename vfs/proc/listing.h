/* Lists /proc and its tasks' directories, and counts what is in them. */
#pragma once

#include "vfs/proc/proc.h"

int proc_list(struct node *directory, struct name_visitor visitor);
/* Corrects what changes with the task: the counts of threads and descriptors, and their modes. */
void proc_complete_status(struct proc_address address, struct statx *status);
