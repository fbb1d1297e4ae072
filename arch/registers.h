/*
 * The registers of a task in a ptrace stop. A port defines `struct registers`, `struct call_site`,
 * the registers_*() functions over them, and the order in which DWARF numbers them.
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/registers.h"
#else
#error "cordon runs on x86-64 only"
#endif
