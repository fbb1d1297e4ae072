#pragma once

#include <stdbool.h>

/* Runs the probe that the brief beside `program` names. */
__attribute__((noreturn)) void guest_main(const char *program, bool is_again);
