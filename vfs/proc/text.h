/*
 * The text of the files in /proc/PID that are written anew, so that they describe the sandbox's
 * tree and not the host's. protocol/view.c lists the files, and files.c opens them.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Names the memfd that holds such a text. */
#define SYNTHETIC_PREFIX "cordon:"

/* `name` is the file's, below /proc/TID. */
typedef int proc_writer(pid_t tid, const char *name, struct wire_writer *out);

proc_writer proc_write_auxv, proc_write_cmdline, proc_write_comm, proc_write_fdinfo,
	proc_write_maps, proc_write_mountinfo, proc_write_stat_of_init, proc_write_status;

/* Once the scratch layer is open. */
int proc_text_start(void);

/* Whether the kernel's name for a file lies among the backing files. */
bool proc_is_in_scratch(const char *host_path);
/*
 * Guests know the files of a home or an image by other paths than the kernel does. Returns what is
 * to come before the rest of the path, at which it leaves `*host_path`.
 */
const char *proc_guest_prefix(const char **host_path);
