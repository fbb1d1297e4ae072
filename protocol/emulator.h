/*
 * The channel between the supervisor and cordon-emulator, a stream socket. That helper plays the
 * parts of a kernel that need nothing of the host: it keeps the System V objects, answers rare
 * calls, and puts into the kernel's words what guests are told of their sockets, locks, interfaces
 * and tasks. It also follows the lists that a trace shows. The launcher starts it at the first
 * request.
 *
 * Every message is a frame and its `size` bytes. The supervisor sends one request at a time. Before
 * it answers, the helper may send needs, each of which gets an answer too.
 */
#pragma once

#include <sched.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/id_map.h"
#include "base/seqpacket.h"
#include "base/wire.h"
#include "protocol/credentials.h"

enum {
	EMULATOR_MOST_BYTES = 64 << 20, /* of one message */
	IPC_LIMIT = 4096,		/* objects of each kind; an id modulo this is its slot */
	IPC_WAIT_QUEUES = 64,		/* an id modulo this is its queue */
};

/* Among the mappings, a segment has this path, followed by its id. */
#define SEGMENT_NAME "/memfd:SYSV"

enum emulator_kind {
	/* `value` is a negative errno, or the result. */
	EMULATOR_ANSWER,

	/* The path of a VIEW_KERNEL_REPORT as a string, and then its facts. It gets its text. */
	EMULATOR_FILE,
	/* A guest's datagram, for protocol `value`, from the port `place`. It gets a bytes field
	 * for each datagram of the reply. */
	EMULATOR_NETLINK,
	/* The `struct socket_question` of the socket_request `value`. It comes back filled in. */
	EMULATOR_SOCKET,
	/* The `struct emulated_call` of the call `value`, or of SYS_exit_group, and then the
	 * caller's credentials. */
	EMULATOR_CALL,
	/* A `struct task_fact`, the task's credentials, and the host's text of that file. It gets
	 * the guest's. */
	EMULATOR_TASK_FILE,
	/* A `struct capture_request`. It gets a bytes field of protocol/trace_record.h. */
	EMULATOR_CAPTURE,
	/* As EMULATOR_CALL, for a call that may change the credentials. It gets the result as a
	 * u64, and the new ones. For execve(2), the arguments are the program's mode, owner and
	 * group, and the result is the value of AT_SECURE. */
	EMULATOR_CREDENTIALS,
	/* A `struct watch_order` of protocol/watches.h, whose kind is `value`. */
	EMULATOR_WATCHES,

	/* The needs. The first five reach only the guest whose call is in hand. */
	NEED_READ,    /* `value` bytes at the address `place` */
	NEED_WRITE,   /* these bytes to the address `place` */
	NEED_STAT,    /* the text of its /proc/TID/stat */
	NEED_MAPS,    /* and of its maps */
	NEED_PAGES,   /* PAGES_AT_ONCE entries of its pagemap, from the address `place` on */
	NEED_THREADS, /* for each thread of the guests but init: its id, group and user, as ints */
	/* The scheduling call `value`, made on the guest `place`. A `struct scheduling_data` goes
	 * each way. */
	NEED_SCHEDULING,
	/* The caller is to wait for the object `place`, at most `value` ms unless that is negative.
	 * The bytes are an int that says what for. */
	NEED_WAIT,
	NEED_WAKE,	  /* all that wait in the queue of the object `place` */
	NEED_WAITERS,	  /* how many wait for the object `place`, for what `value` says */
	NEED_SEGMENT,	  /* `value` bytes of memory for the segment `place`; 0 frees it */
	NEED_ATTACHMENTS, /* the path, as a string, of each segment that a guest has mapped */
	NEED_UNWATCH,	  /* the file `place` has lost its last watch */
	NEED_FORGET,	  /* the inotify instance `place` has been closed */
};

struct emulator_frame {
	enum emulator_kind kind;
	uint32_t size;
	int64_t value;
	uint64_t place;
};

/* The answer to shmdt(2) is how many bytes are to be unmapped. */
struct emulated_call {
	uint64_t arguments[6];
	int32_t pid;
	int32_t tid;
	uint64_t has_waited;
};

struct scheduling_data {
	int64_t number; /* a priority or a policy */
	union {
		struct sched_param parameters;
		struct timespec interval;
	};
};

/* For the files of /proc/TID. */
struct task_fact {
	enum {
		TASK_STATUS,
		TASK_STAT_OF_INIT,
		TASK_FDINFO
	} file;
	uint32_t is_init;
	uint16_t is_in_call;
	uint16_t users_can_change;
	int32_t umask;	/* -1 if the task has gone */
	char name[16];	/* one that was written to its `comm`, or empty */
	uint64_t mount; /* of the descriptor */
	uint64_t inode; /* likewise; 0 if it is not known */
};

/* For /proc/locks. */
struct lock_fact {
	struct file_id file;
	int64_t first;
	int64_t last;
	int32_t pid; /* -1 for the lock of an open file description */
	uint16_t is_flock;
	uint16_t is_exclusive;
};

/* It fills in the frame's `size`. */
int emulator_send(struct host_fd channel, struct emulator_frame frame, const void *data,
		  size_t size);
/* The caller frees `*data`. */
int emulator_receive(struct host_fd channel, struct emulator_frame *frame, char **data);

/* The rest is for the supervisor. It borrows the channel. */
void emulator_use(struct host_fd channel);

struct emulator_question {
	struct emulator_frame frame;
	const void *data;
	size_t size;
	/* Returns the `value` of a need's answer, and appends its bytes. It may be NULL. */
	int64_t (*serve)(void *self, struct emulator_frame need, const void *data,
			 struct wire_writer *out);
	void *self;
};

/* Returns the answer's `value`. If there are bytes, that is their length, and the caller frees
 * them. */
int64_t emulator_ask(struct emulator_question question, char **answer);
/* The same, where the answer is bytes. It appends them, and returns 0. */
int emulator_append(struct emulator_question question, struct wire_writer *out);
/* For a request that gets no answer. `files` may be NULL; if not, a byte follows with them. */
void emulator_tell(struct emulator_question question, const struct passed_fds *files);
