/* A job is a further command in a running sandbox. This is what starts one. */
#pragma once

/*
 * The descriptors that travel with the order. The first is a memfd that holds, in base/wire.h's
 * fields, the directory as a string, which may be empty, the list of arguments, and a list of
 * further variables. The streams are pipes or a private pty, never the operator's own descriptors:
 * the VFS guards only those that the sandbox started with.
 */
enum {
	JOB_DESCRIPTION_FD,
	JOB_FIRST_STREAM_FD,
	JOB_TERMINAL_FD = JOB_FIRST_STREAM_FD + 3, /* may be left out */
	JOB_FD_COUNT,
};

/* The launcher passes the description on to the supervisor as this, in the form of flat.h. */
struct job_command {
	const char *directory;
	char *const *argv;
	char *const *variables;
};
