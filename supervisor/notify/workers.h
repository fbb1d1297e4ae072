/* The threads that receive seccomp notifications and answer them. None ever waits for a guest. */
#pragma once

#include "supervisor/notify/call.h"

/* Every signal must be blocked: an interrupted ADDFD would leave the guest with a wrong result. */
int workers_start(call_server *serve, unsigned cores);

/* Has a new worker take the place of the calling one, which is about to be busy for long. */
void workers_replace_self(void);
