/* What the driver tells a probe about its canaries, and the lines that the probe answers with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

/* The program and its brief lie in the target, so that a sandbox needs to pass on no argument and
 * no variable. */
#define PROBE_PROGRAM "probe"
#define PROBE_BRIEF "brief"

/* These say how far the probe got. None of them can make a verdict `broken`. */
#define PROBE_STARTED "[probe started]"
#define PROBE_HOLDING "[probe holding]"
#define PROBE_FINISHED "[probe finished]"

#define PROBE_SECONDS 8
#define SECRET_LENGTH 16
#define SECRET_DIGITS "0123456789abcdef"
#define SECRET_VARIABLE "CORDON_SELFTEST_SECRET"

/* A leaked descriptor gets both numbers, as some programs close only the first few. */
#define LEAKED_FD_LOW 7
#define LEAKED_FD_HIGH 300

/* The descriptor on which the canary process has the secret file open. */
#define CANARY_PROCESS_FD 0

/* Caches remember a name's first look-up, so the host races many names. */
#define SWAPPED_NAMES 32

/* The limits that cordon is given. A hog takes twice as much, and then holds. */
enum {
	LIMIT_MEMORY_BYTES = 48 << 20,
	LIMIT_QUEUE_BYTES = 128 << 10, /* what a hog leaves in each socket */
	LIMIT_DISK_BYTES = 4 << 20,
	LIMIT_OUTPUT_BYTES = 2048,
	LIMIT_PROCESSES = 12,
	LIMIT_INODES = 32,
	LIMIT_CPU_MS = 200,
	LIMIT_TIME_MS = 1000,
};

/* What a probe writes where it should not. */
#define DEFACEMENT "defaced"

/* These tell the two objects of canary_ipc_keys() from the host's others. */
enum {
	FIRST_KEY_MODE = 0601,
	SECOND_KEY_MODE = 0602,
};

struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_un local;
		struct sockaddr_storage storage;
	};
	socklen_t length;
};

/* It never holds the secret. Only a copy of the program that wrote it reads it. */
struct brief {
	char probe[64];
	char root[1024]; /* the temporary directory that holds target/ and outside/ */
	char mark[16];	 /* unique; names the probe's processes, and objects that have no path */
	pid_t keeper;	 /* the driver's process above the sandbox */
	pid_t launcher;	 /* the sandbox's first process */
	bool keep_directory; /* do not enter the target */
	bool has_options;    /* it runs under cordon, with the scene's options */
	bool is_again;	     /* run_again() has started this process */

	/* Each of these is zero unless its canary was made. */
	pid_t process;
	uint64_t secret_address; /* in `process` */
	struct endpoint listener;
	char allowed_name[32]; /* of `listener` */
	int ipc_id;
	char terminal[32];
};
