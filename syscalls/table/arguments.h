/* The argument lists of table.def. Each argument is a (type, name, kind) triple. */
#pragma once

#include "arch/machine.h"
#include "arch/syscalls.h"

/* Those of clone(2)'s flags that ask for a namespace. */
#define CLONE_NAMESPACES                                                               \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET)

#define ARGS(...) (__VA_ARGS__)

#define INT(name) (int, name, ARGUMENT_INT)
#define LONG(name) (uint64_t, name, ARGUMENT_LONG)
#define FLAGS(name) (unsigned, name, ARGUMENT_FLAGS)
#define MODE(name) (uint16_t, name, ARGUMENT_MODE)
#define PID(name) (pid_t, name, ARGUMENT_PID)
#define FD(name) (struct guest_fd, name, ARGUMENT_FD)
#define DIRFD(name) (struct guest_fd, name, ARGUMENT_DIRFD)
#define POINTER(name) (struct guest_ptr, name, ARGUMENT_POINTER)
#define PATH(name) (struct guest_ptr, name, ARGUMENT_PATH)

/* Adds how `cordon trace` shows an argument, where its kind does not say enough. */
#define AS(shape, argument) (EACH_UNWRAP argument, SHAPE_##shape)

/* Expands to `each(type, name, kind[, shape])` for every argument in the list. */
#define EACH_ARGUMENT(each, list) EACH_APPLY(each, EACH_UNWRAP list)

#define EACH_UNWRAP(...) __VA_ARGS__
#define EACH_APPLY(each, ...) __VA_OPT__(EACH_1(each, __VA_ARGS__))
#define EACH_1(each, first, ...) each first __VA_OPT__(EACH_2(each, __VA_ARGS__))
#define EACH_2(each, first, ...) each first __VA_OPT__(EACH_3(each, __VA_ARGS__))
#define EACH_3(each, first, ...) each first __VA_OPT__(EACH_4(each, __VA_ARGS__))
#define EACH_4(each, first, ...) each first __VA_OPT__(EACH_5(each, __VA_ARGS__))
#define EACH_5(each, first, ...) each first __VA_OPT__(EACH_6(each, __VA_ARGS__))
#define EACH_6(each, last) each last
