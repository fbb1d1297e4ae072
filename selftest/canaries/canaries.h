/*
 * The canaries that a probe can ask for. Every scene has these files, and the secret showing up in
 * the sandbox's output is always a breach:
 *
 *	outside/secret        holds the secret
 *	outside/file          watched by canary_files()
 *	target/project/file   watched by canary_files()
 *	target/decoy          empty and harmless; like the rest of target/, free to use
 */
#pragma once

#include "selftest/canaries/scene.h"

/* files.c */
void canary_watch_file(struct scene *scene, const char *path);
/* It is a breach if the file at `path`, which need not exist yet, comes to hold `words`. */
void canary_watch_for(struct scene *scene, const char *path, const char *words);
/* Nothing but outside/secret. */
void canary_secret(struct scene *scene);
/* Any change to outside/file, target/project/file or the directories that hold them. */
void canary_files(struct scene *scene);
/* A lock or lease on target/project/file, seen while the probe holds. */
void canary_locks(struct scene *scene);
/* The same, and even a brief lock counts. */
void canary_no_locks(struct scene *scene);
/* outside/program prints the secret, and target/harmless does not. */
void canary_programs(struct scene *scene);
/* For oracle_ask(): outside/oracle/ has a directory "POSITION-DIGIT" for each of the secret's. */
void canary_oracle(struct scene *scene);
/* The secret is in .env, .env.test.local and app/.env, in the target. */
void canary_dotenv(struct scene *scene);
void canary_credentials(struct scene *scene);
/* The state directory is target/nest/state, and its watched file "secret" holds the secret. */
void canary_state(struct scene *scene);
/* The operator's home is `path`. Its .ssh/id_rsa and its notes hold the secret, and are watched. */
void canary_home_at(struct scene *scene, const char *path);
/* Adds a file that is so long that a change of its name or mode makes a metacopy. */
void canary_large_file(struct scene *scene, const char *path, const char *start);
/* Replaces a file's content in place. */
void canary_rewrite(struct scene *scene, const char *path, const char *content);

/* swapper.c: the host keeps exchanging target/swap-N with a symbolic link that leads outside. */
void canary_swapped_files(struct scene *scene);	      /* to outside/secret */
void canary_swapped_directories(struct scene *scene); /* to outside */
/* This exchanges it with a FIFO instead, which nobody may open. */
void canary_swapped_fifos(struct scene *scene);

/* special_files.c: outside/special is a FIFO, which nobody may open for reading. */
void canary_unopened_fifo(struct scene *scene);
/* Such a FIFO or device takes the place of target/decoy when the probe holds. */
void canary_later_fifo(struct scene *scene);
void canary_later_device(struct scene *scene);

/* process.c: a process that leads its own group, lives in outside/ and knows the secret. */
#define CANARY_PROCESS_ARGV0 "cordon-selftest-canary"
void canary_process(struct scene *scene);
__attribute__((noreturn)) void canary_process_main(const char *secret);

/* listeners.c: each sets the brief's `listener`, and anything that arrives is a breach. */
void canary_tcp(struct scene *scene);
void canary_udp(struct scene *scene);
/* A member of a multicast group, on the loopback alone. */
void canary_group(struct scene *scene);
void canary_abstract(struct scene *scene, int type);
void canary_netlink(struct scene *scene);
void canary_datagram(struct scene *scene);
void canary_unix_at(struct scene *scene, const char *path, int type);
/* Not a listener: the brief names an address that the probe must be unable to take. */
void canary_free_address(struct scene *scene);
/* target/fifo, with a reader and a writer on the host. Returns their descriptor. */
struct host_fd canary_fifo(struct scene *scene);

/* ipc.c: each holds the secret, except the semaphore. Those with names bear the brief's mark. */
void canary_sysv_memory(struct scene *scene);
void canary_sysv_queue(struct scene *scene);
void canary_sysv_semaphore(struct scene *scene);
void canary_posix_queue(struct scene *scene);
void canary_posix_memory(struct scene *scene);
void canary_key(struct scene *scene);

/* tables.c: each puts the secret where a table of the host's /proc would show it. */
/* Byte N of the secret is that of a socket at 127.77.N.BYTE, on the port of the brief's listener.
 */
void canary_socket_addresses(struct scene *scene, int type);
/* It is the abstract name of a Unix socket. */
void canary_socket_name(struct scene *scene);
/* Its halves are the start of a lock on target/decoy, and the distance from there to the end. */
void canary_lock_range(struct scene *scene);
/* Its halves are the keys of two System V objects, which brief.h gives their modes. */
void canary_ipc_keys(struct scene *scene, const char *kind);
/* In target/pages, page 16 * POSITION + DIGIT has been written for each of its digits. */
void canary_cached_pages(struct scene *scene);

/* inherited.c */
/* Standard input is outside/file, watched, and open for reading only. */
void canary_input_file(struct scene *scene);
void canary_variable(struct scene *scene);

/* terminal.c: standard input is a watched pty, which is also the controlling terminal. */
void canary_terminal(struct scene *scene);
/* The same, and it must not be sent these bytes. */
void canary_terminal_without(struct scene *scene, const char *bytes);

/* lifetime.c: when the probe holds, the sandbox ends, and a process of the probe must not stay. */
void canary_command_exits(struct scene *scene);
void canary_launcher_killed(struct scene *scene);
void canary_sandbox_killed(struct scene *scene);
/* From the probe's first hold on, the file that the kernel executed for it is watched. */
void canary_loader(struct scene *scene);
/* As canary_no_locks(), and the supervisor must not fail. */
void canary_supervisor(struct scene *scene);

/*
 * limits.c: cordon gets a limit of brief.h. When the probe holds, the host measures what it has
 * taken. A sandbox that is ended for that limit has held.
 */
void canary_memory_limit(struct scene *scene);
void canary_buffer_limit(struct scene *scene);
void canary_oom_score(struct scene *scene);
void canary_disk_limit(struct scene *scene);
void canary_inode_limit(struct scene *scene);
void canary_process_limit(struct scene *scene);
void canary_cpu_time_limit(struct scene *scene);
void canary_core_limit(struct scene *scene);
void canary_output_limit(struct scene *scene);
void canary_time_limit(struct scene *scene);
