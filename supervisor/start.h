#pragma once

#include "supervisor/runtime/context.h"

/* Runs the supervisor, from its start to its last event. */
_Noreturn void supervisor_run(const struct syscall_service *calls);
