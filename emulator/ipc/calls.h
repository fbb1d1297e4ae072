/* The System V calls. Each returns as a handler of the supervisor's does. */
#pragma once

#include <sys/stat.h>

#include "base/scoped.h"
#include "emulator/ipc/table.h"
#include "syscalls/table/argument_structs.h"

long serve_msgget(const struct caller *caller, const struct msgget_args *args);
long serve_msgsnd(const struct caller *caller, const struct msgsnd_args *args);
long serve_msgrcv(const struct caller *caller, const struct msgrcv_args *args);
long serve_msgctl(const struct caller *caller, const struct msgctl_args *args);
long serve_semget(const struct caller *caller, const struct semget_args *args);
long serve_semtimedop(const struct caller *caller, const struct semtimedop_args *args);
long serve_semctl(const struct caller *caller, const struct semctl_args *args);
long serve_shmget(const struct caller *caller, const struct shmget_args *args);
long serve_shmat(const struct caller *caller, const struct shmat_args *args);
long serve_shmctl(const struct caller *caller, const struct shmctl_args *args);
/* Returns how many bytes the supervisor is to unmap. */
long serve_shmdt(const struct caller *caller, const struct shmdt_args *args);
/* Makes the changes that a process has asked for with SEM_UNDO, when it has ended. */
void undo_semaphores(const struct caller *caller);

/* The files of /proc/sysvipc; see proc_sysvipc(5). */
void print_queues(struct wire_writer *out);
void print_semaphores(struct wire_writer *out);
void print_segments(const struct caller *caller, struct wire_writer *out);
