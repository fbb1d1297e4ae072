/* cordon-emulator, which is started only once the supervisor asks it something. */
#pragma once

#include "base/fd.h"

struct emulator_process;

/* Takes `channel`, the helper's end of protocol/emulator.h. */
int emulator_process_await(struct host_fd *channel, struct emulator_process **out);
/* Does nothing if `*owner` is NULL. */
void emulator_process_stop(struct emulator_process **owner);
