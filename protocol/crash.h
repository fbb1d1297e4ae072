/*
 * How a crash becomes a core file. The supervisor stops the process, and sends the launcher one
 * packet with the descriptors below. The packet holds a `struct crash` and the program's name.
 * Then, for each further descriptor, it holds a u64 of an address where that file is mapped, a u8
 * of whether it is the program, and its path in the sandbox, of which a library has only the last
 * name.
 *
 * The launcher starts cordon-core, and answers with one byte when the process may die.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Those whose default action is to dump core; see signal(7). */
static inline bool signal_is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL ||
	       signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS || signal == SIGQUIT ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

struct crash {
	pid_t pid;
	uint64_t plan; /* the address of its `struct loader_plan` */
	siginfo_t signal;
};

enum {
	/*
	 * For each thread, the crashed one first: a u32 of its id, and the bytes of each of
	 * CORE_REGISTER_SETS.
	 */
	CRASH_THREADS_FD,
	CRASH_MEMORY_FD, /* this and the next three are files of /proc/PID */
	CRASH_MAPPINGS_FD,
	CRASH_PAGEMAP_FD,
	CRASH_ARGUMENTS_FD,
	CRASH_FD_COUNT,
};

#define CRASH_PROC_FILES "mem", "smaps", "pagemap", "cmdline"

enum {
	CRASH_PATIENCE_MS = 2000, /* a thread that waits in vfork, or has ended, never stops */
	CRASH_RETRY_MS = 5,
	CRASH_PACKET_BYTES = 80 << 10,
	CRASH_THREADS_BYTES = 64 << 20, /* threads that would start past this are left out */
	CRASH_REGISTER_SET_BYTES = 32 << 10,
};

/* The descriptors of cordon-core. Those of the crash follow them. */
enum {
	/*
	 * The `struct crash`, the name, a u64 of the room for memory, and the path of the state
	 * directory. Then, for each file that was copied, a u64 of an address where it is mapped,
	 * and the path of the copy.
	 */
	CORE_TERMS_FD,
	CORE_OUTPUT_FD,
	CORE_ALIVE_FD, /* a socket that is only held, so that the launcher can wait for its end */
	CORE_FIRST_CRASH_FD,
};

/* The exit status of cordon-core is 0, an errno, or this. */
enum {
	CORE_LACKS_MEMORY = 200
};
