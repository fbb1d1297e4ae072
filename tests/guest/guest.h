/*
 * What a compatibility case is written with. A case asserts what Linux does, and runs both natively
 * and under cordon, in a process and a directory of its own. It passes if it prints nothing and
 * exits 0. Its process is short-lived, so it frees and closes only what matters to the test.
 */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "tests/guest/older_calls.h"

struct guest_case {
	const char *source;
	const char *name;
	void (*run)(void);
	void (*prepare)(void); /* NULL if the case needs no files */
	struct guest_case *next;
};

void register_case(struct guest_case *added);

/* `prepare` fills the case's directory: once on the host beforehand, and once inside. */
#define CASE_WITH(name, prepare)                                                               \
	static void case_##name(void);                                                         \
	__attribute__((constructor)) static void register_##name(void)                         \
	{                                                                                      \
		static struct guest_case self = {__FILE__, #name, case_##name, prepare, NULL}; \
		register_case(&self);                                                          \
	}                                                                                      \
	static void case_##name(void)

#define FILE_CASE(name) CASE_WITH(name, make_tree)
#define CASE(name) CASE_WITH(name, NULL)

/* check.c. Only OK() ends the case, since what follows would use its result. */

#define STRINGIFY(value) #value
#define LINE_TEXT(line) STRINGIFY(line)
#define AT(what) __FILE__ ":" LINE_TEXT(__LINE__) ": " what

#define OK(call) check_ok((long)(call), AT(#call))
#define FAILS(call, error) check_error((long)(call), error, AT(#call))
/* Fails for an ordinary user, and succeeds for root. */
#define ROOT_ONLY(call, error) check_error((long)(call), geteuid() == 0 ? 0 : (error), AT(#call))
#define EQUAL(actual, expected) check_equal((long)(actual), (long)(expected), AT(#actual))
#define SAME_TEXT(actual, expected) check_text(actual, expected, AT(#actual))
#define CHECK(condition) check_equal(!!(condition), 1, AT(#condition))

long check_ok(long result, const char *what);
void check_error(long result, int expected, const char *what);
void check_equal(long actual, long expected, const char *what);
void check_text(const char *actual, const char *expected, const char *what);
__attribute__((noreturn)) void skip(const char *reason);

__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);
char *repeated(const char *piece, size_t count);

/* files.c. Where these return text, a failure is its errno's name in angle brackets. */

#define PAGE ((long)getpagesize())

enum {
	OLD_SECONDS = 1700000000,
	OLD_NANOSECONDS = 123456789,
};

#define TREE_NAMES "dangling dir dirlink empty fifo file link loop other"

/*
 * file ("0123456789"), other ("other"), dir/inner ("inner"), dir/sub/deep ("deep"), empty/, fifo,
 * link -> file, dirlink -> dir, dangling -> missing, loop -> loop. `file`, `dir` and `empty` have
 * the old time.
 */
void make_tree(void);
void put(const char *path, const char *data);
void copy_file(const char *from, const char *to);
char *content(const char *path);
char *read_rest(int fd);
char *link_text(const char *path);
/* Sorted, joined by spaces, without `.` and `..`. */
char *listing(const char *path);
char *current_directory(void);
char *absolute(const char *name);
char *fd_path(int fd);
struct stat status(const char *path); /* lstat */
struct stat fd_status(int fd);
mode_t permissions(const char *path);
bool exists(const char *path);
bool is_old(struct timespec time);

/* The address just past a writable page, where a page with `protection` begins. */
char *page_edge(int protection);

/* processes.c */

/* As fork(), but the child does not outlive the case. */
pid_t start_child(void);
/* A child that does nothing until a signal ends it. */
pid_t start_idle_child(void);
/* The child's exit code, or minus the signal that killed it. */
int outcome(pid_t child);
pthread_t start_thread(void *(*body)(void *), void *argument);
void *join_thread(pthread_t thread);

/* Orders two processes or threads: each pass waits for one opening. */
struct gate {
	int ends[2];
};

struct gate gate_new(void);
void gate_open(struct gate gate);
void gate_pass(struct gate gate);

void handle_signal(int number, void (*handler)(int), int flags);
sigset_t block_signal(int number);

/* SIGALRM, again and again, so that one is sure to land inside a call that blocks. */
extern volatile sig_atomic_t ticks;
void start_ticking(long microseconds, int handler_flags);
void stop_ticking(void);
/* A gate that each tick opens. */
struct gate tick_gate(void);
