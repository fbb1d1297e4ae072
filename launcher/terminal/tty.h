/* Single operations on terminals. terminal.h decides when to use them. */
#pragma once

#include "base/fd.h"

/* Whether another job has the terminal. One that does not control cordon has no jobs. */
bool tty_in_background(struct host_fd fd);

bool tty_hung_up(struct host_fd fd);

/* The master is non-blocking. */
int pty_open_master(struct host_fd *out);
int pty_open_slave(struct host_fd master, int flags, struct host_fd *out);

/* Whether a process is blocked in read(2) on the terminal. `fd` must be non-blocking. */
bool tty_has_reader(struct host_fd fd);

/* Discards input until a terminal in raw mode has answered everything that was written to it. */
void tty_discard_answers(struct host_fd input, struct host_fd output);
