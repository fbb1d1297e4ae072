/*
 * The channel between the supervisor and cordon-emulator, a stream socket. That helper plays the
 * parts of a kernel that need nothing of the host: it keeps the System V objects, and puts into the
 * kernel's words what guests are told of their sockets, locks and interfaces. The launcher starts
 * it at the first request.
 *
 * Every message is a frame and its `size` bytes. The supervisor sends one request at a time. Before
 * it answers, the helper may send needs, each of which gets an answer too.
 */
#pragma once

#include <sys/socket.h>

#include "base/fd.h"
#include "base/id_map.h"
#include "base/wire.h"

enum {
	EMULATOR_MOST_BYTES = 64 << 20, /* of one message */
	IPC_LIMIT = 4096,		/* objects of each kind; an id modulo this is its slot */
	IPC_WAIT_QUEUES = 64,		/* an id modulo this is its queue */
};

enum emulator_kind {
	/* `value` is a negative errno, or the result. */
	EMULATOR_ANSWER,

	/* The path of a VIEW_KERNEL_REPORT as a string, and then its facts. It gets its text. */
	EMULATOR_FILE,
	/* A guest's datagram, for protocol `value`, from the port `place`. It gets a bytes field
	 * for each datagram of the reply. */
	EMULATOR_NETLINK,
	/* The `struct ifreq` of the ioctl `value`. It comes back filled in; for SIOCGIFCONF, all
	 * do. */
	EMULATOR_IOCTL,
	/* The `struct emulated_call` of the System V call `value`, or of SYS_exit_group. */
	EMULATOR_CALL,

	/* The needs. Those on memory reach only the guest whose call is being answered. */
	NEED_READ,  /* `value` bytes at the address `place` */
	NEED_WRITE, /* these bytes to the address `place` */
	/* The caller is to wait for the object `place`, at most `value` ms unless that is negative.
	 * The bytes are an int that says what for. */
	NEED_WAIT,
	NEED_WAKE,	  /* all that wait in the queue of the object `place` */
	NEED_WAITERS,	  /* how many wait for the object `place`, for what `value` says */
	NEED_SEGMENT,	  /* `value` bytes of memory for the segment `place`; 0 frees it */
	NEED_ATTACHMENTS, /* the id of the segment, as an int, for each that a guest has mapped */
};

struct emulator_frame {
	enum emulator_kind kind;
	uint32_t size;
	int64_t value;
	uint64_t place;
};

/* For shmdt(2), the first argument is the segment's id. */
struct emulated_call {
	uint64_t arguments[6];
	int32_t pid;
	uint32_t has_waited;
};

/* For the files of net/. */
struct socket_fact {
	uint64_t inode;
	int32_t type;
	uint32_t state;	  /* TCP_LISTEN or the like */
	uint32_t waiting; /* connections that have yet to be accepted */
	uint32_t name_length;
	struct sockaddr_storage name;
	struct sockaddr_storage peer;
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
