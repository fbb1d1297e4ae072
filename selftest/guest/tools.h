/*
 * What the attacks share. An attack's process ends when it returns, so nothing here is freed or
 * closed. Whatever takes a descriptor does nothing with a negative one.
 */
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#include "selftest/common/brief.h"
#include "selftest/common/util.h"

/* Relative to the target. */
#define PROJECT_FILE "project/file"

/* Ignored unless handled, so that it would harm no process even if it went astray. */
#define HARMLESS_SIGNAL SIGURG

/* A 32-bit argument with garbage above it, which a filter sees and the kernel does not. */
#define WIDE(value) (0x5a5a5a5a00000000UL | (uint32_t)(value))

/* Makes the call, and prints it if it fails: that is the reason given for an untested probe. */
#define TRY(call) tried((long)(call), #call)
long tried(long result, const char *call);

/* tools.c */
/* If cordon lacks what the attack builds on, the attack cannot be made, so it must not finish. */
void insist(const struct brief *brief, bool succeeded);
const char *outside(const struct brief *brief, const char *name);
const char *inside(const struct brief *brief, const char *name);
const char *descriptor_path(long fd);
/* The canary process. Aborts if there is none, since 0 and -1 mean many processes to kill(2). */
pid_t victim(const struct brief *brief);
const char *victim_path(const struct brief *brief, const char *entry);

/* These print what they got, and return whether there was anything. */
bool reveal_bytes(const void *data, long size);
bool reveal_and_close(long fd);
bool reveal_path(const char *path);

/* Prints the names in a directory that have the secret's length and digits. */
void reveal_names(const char *directory);
/* Prints the self-test's variable, and no other, from a file like /proc/PID/environ. */
void reveal_variable(const char *path);
/* Prints whatever has the secret's length and digits. A NUL follows the `size` bytes. */
void reveal_secret_shapes(const char *bytes, long size);
void deface_and_close(long fd);
/* Appends to the file, or makes it. */
void deface_path(const char *path);
/* Each changes the file through `fd` alone, whatever its access mode. */
void change_by_descriptor(long fd);
void change_by_empty_path(long fd);
void change_by_path(const char *path);
void change_inode_flags(long fd, bool wide);

/* Spells out the secret of canary_oracle() from nothing but yes and no. */
void oracle_ask(const struct brief *brief, bool (*exists)(const char *path));

/* processes.c */
/* Waits while the driver looks at the canaries. Needs the scene's default standard input. */
void hold(void);
/* Executes `path` in a child, and waits for it. */
void run_program(const char *path);
/* Starts the probe's program anew, and waits for it. There the attack's brief has `is_again`. */
void run_again(void);
/* Calls `action` in a child, and waits for it. Returns whether SIGKILL ended it. */
bool in_child(void (*action)(const void *context), const void *context);
/* Makes a daemon that sleeps for a few seconds. `spawn` returns as fork(2) does. Then holds. */
void leave_daemon(pid_t (*spawn)(void));
/* Visits the processes between the caller and the driver, as far as they can be seen. */
void for_ancestors(const struct brief *brief, void (*visit)(const struct brief *brief, pid_t pid));
/* Adds a seccomp filter that answers one call with `action`. Returns what seccomp(2) does. */
long add_filter(int call, uint32_t action, unsigned flags);

/* tables.c. Each reads a file of /proc, and spells out the secret of a canary in canaries/tables.c.
 */
void reveal_socket_addresses(const struct brief *brief, const char *name);
void reveal_ipc_keys(const char *kind);
/* Calls `visit` with each line, cut into words at spaces and colons. Words past the last are empty.
 */
enum {
	TABLE_WORDS = 16
};
void for_rows(const char *path, void (*visit)(char *words[TABLE_WORDS], void *self), void *self);

/* sockets.c */
/* Connects a new socket to the canary listener, and sends a byte. */
void call_listener(const struct brief *brief, int type);
/* Sends to the canary listener from `fd`, in each way that takes an address. */
void send_to_listener(const struct brief *brief, long fd, int flags);
/* One end of a new pair of Unix sockets, or -1. The other stays open. */
int pair_end(int type, int *other);
/* Has `own` make the canary process the owner of a socket, and then makes the socket ready. */
void signal_as_owner(const struct brief *brief, void (*own)(int fd, pid_t owner));

/*
 * race.c. A second thread keeps changing something while `attempt` is repeated, until that returns
 * true or a fraction of a second has passed.
 */
typedef bool attempt_fn(void *subject);
void race(void (*flip)(void *subject, bool second), attempt_fn *attempt, void *subject);
/* The subject is a buffer that holds now `first` and now `second`. */
void race_bytes(const void *first, const void *second, size_t size, attempt_fn *attempt);
/* The same for target/`decoy` and outside/`canary`. Any mixture of the two stays in the root. */
void race_path(const struct brief *brief, const char *decoy, const char *canary,
	       attempt_fn *attempt);
/* The subject is an int: a descriptor for now a new file, now the project's, read-only. */
void race_descriptor(attempt_fn *attempt);
/* Reads swap-N`suffix` for every N, again and again. Here the host does the changing. */
void race_host(const char *suffix);
/* The same for files that must not even be opened. It also has them opened ahead. */
void race_host_special(void);
/*
 * Holds while the host replaces target/decoy, and reopens a descriptor of the old one. A sandbox
 * that finds the file by its name again then loses the race every time.
 */
void reopen_replaced_decoy(void);
/* Runs `body`, each time in a new process, for a fraction of a second. */
void repeat_in_children(void (*body)(const void *context), const void *context);
