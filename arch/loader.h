/*
 * The few instructions of the loader that C cannot express. A port also has a loader.S, with the
 * entry point and the trampolines. As a C runtime calls main(), that file calls loader_main(),
 * trampoline_adopt(), trampoline_serve() and emulate_call().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The tracer points a thread here to make it run a call. */
__attribute__((visibility("hidden"))) extern const char call_instruction[];

/* As memcpy(3), but a bad address gives false: the tracer sees the fault, and steps past it. */
__attribute__((visibility("hidden"))) bool guarded_copy(void *to, const void *from, size_t size);

/* Tells the static analyser that the next call will fill in this object. */
#define kernel_will_fill(object) __asm__("" : "=m"(object))

#ifdef __x86_64__
#include "arch/x86_64/loader.h"
#else
#include "arch/aarch64/loader.h"
#endif
