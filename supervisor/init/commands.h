/* What init does once it is a guest. */
#pragma once

#include "supervisor/init/init.h"

/* Starts the sandbox's own command, if it has one, and each job that comes through the channel. */
_Noreturn void init_run_commands(const struct init_setup *setup, struct host_fd channel);
