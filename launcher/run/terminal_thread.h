/* Keeps the list of the sandbox's terminals, and answers protocol/terminals.h. */
#pragma once

#include "base/fd.h"

/* Makes the terminal of this slave one of the sandbox's. Gives -ENOSPC past the cap. */
int terminal_thread_add(struct host_fd slave);

/* Takes the launcher's end of the channel. The thread ends when the other end is closed. */
int terminal_thread_start(struct host_fd *channel);
