/*
 * The few instructions of the loader that C cannot express. A port also has a loader.S, with the
 * entry point and the trampolines. As a C runtime calls main(), that file calls loader_main(),
 * trampoline_adopt(), trampoline_serve() and emulate_call().
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/loader.h"
#else
#error "cordon runs on x86-64 only"
#endif
