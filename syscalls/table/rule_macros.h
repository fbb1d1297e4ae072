/*
 * Shorthand for writing rules. A filter sees 64 bits where the kernel reads 32, so tests of an int
 * mask off the rest.
 */
#pragma once

#include <errno.h>

#include "syscalls/table/arguments.h"
#include "syscalls/table/table.h"

/* clang-format off */
#define PASSED {.action = SYSCALL_PASS}
#define SERVED {.action = SYSCALL_SERVE}
#define CONTINUED {.action = SYSCALL_CONTINUE}
#define TRACED {.action = SYSCALL_TRACE}
#define REFUSED(...) {.action = SYSCALL_REFUSE, .error = __VA_ARGS__}
#define NOTED(error) error, .is_noted = true

#define IS(index, value) {index, UINT32_MAX, (uint32_t)(value)}
#define IS_BUT_FOR(index, value, ignored) {index, (uint32_t)~(ignored), (uint32_t)(value)}
#define HAS_NONE(index, bits) {index, (uint32_t)(bits), 0}

#define PASS_ON(index, value) {#value, PASSED, {IS(index, value)}}
#define SERVE_ON(index, value) {#value, SERVED, {IS(index, value)}}

#define RULES(name) static const struct syscall_rule name##_rules[]

#define CLONE_FORBIDDEN (CLONE_NAMESPACES | CLONE_UNTRACED)

#define PASS_OPTION(option) {#option, PASSED, {IS(1, SOL_SOCKET), IS(2, option)}}

#define PASS_PAIR(type) \
	{"AF_UNIX " #type, PASSED, {IS(0, AF_UNIX), IS_BUT_FOR(1, type, SOCK_NONBLOCK | SOCK_CLOEXEC)}}
/* clang-format on */
