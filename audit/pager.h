/* The findings come first, so on a terminal they would scroll away without a pager. */
#pragma once

#include <sys/types.h>

/* If standard output is a terminal, leads it to $PAGER. Returns the pager's id, or 0 for none. */
pid_t pager_start(void);

/* Closes standard output if there is a pager, and waits for the operator to leave it. */
void pager_finish(pid_t pager);
