/*
 * What the tests of the guests' sockets share. This process is the only guest, and its descriptors
 * are those from GUEST_FIRST_FD up. Each guest_*() makes one call, and returns a result or a
 * negative errno.
 *
 * With SOCKETS_ON_LINUX=1 in the environment the calls go to the kernel instead, which shows that
 * the tests expect what Linux does.
 */
#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>

#include "emulator/answer.h"
#include "netstack-shim/gc.h"
#include "tests/unit/vfs_test.h"

#define SOCKETS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_guest, tear_down_guest)

enum {
	GUEST_FIRST_FD = 300,
	GUEST_FD_END = 400,
	/* The limit that net_init() sees. Sockets may use two thirds of it. */
	DESCRIPTOR_LIMIT = 96,
};

static bool on_linux;
static bool guest_is_full; /* as if it had reached its RLIMIT_NOFILE */

static inline int replace_guest_fd(UNUSED void *self, int fd, struct host_fd socket)
{
	return dup3(socket.raw, fd, O_CLOEXEC) < 0 ? last_error() : 0;
}

static struct net_caller caller = {.program = "test", .replace = replace_guest_fd};

static inline struct pid_list list_tasks(UNUSED pid_t pid)
{
	struct pid_list ids = {0};

	vector_push(&ids, RIG_PID);
	return ids;
}

static inline int stat_guest_fd(pid_t tid, int number, struct statx *out)
{
	(void)tid;
	return number >= GUEST_FIRST_FD &&
			       statx(number, "", AT_EMPTY_PATH, STATX_BASIC_STATS, out) == 0
		       ? 0
		       : -ENOENT;
}

static inline int open_own_proc(pid_t tid, const char *name, int flags, struct host_fd *out)
{
	scoped_free char *path = text_format("/proc/self/%s", name);

	(void)tid;
	return host_fd_open(path, flags, out);
}

static inline void wake_nobody(void)
{
}

/* No tracer is here to correct a write, so nobody is signalled. */
static inline void set_no_owner(UNUSED struct host_fd fd, UNUSED pid_t pid, UNUSED bool whole_group)
{
}

static inline void tell_nobody(UNUSED bool for_sockets)
{
}

static inline void *play_emulator(void *channel)
{
	while (emulator_answer_next((struct host_fd){*(int *)channel}))
		continue;
	return NULL;
}

static inline void start_emulator(void)
{
	static int ends[2];
	pthread_t thread;

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	REQUIRE(pthread_create(&thread, NULL, play_emulator, &ends[1]) == 0);
	pthread_detach(thread);
	emulator_use((struct host_fd){ends[0]});
}

static inline int set_up_sockets(void **state)
{
	const struct vfs_guests guests = {.list = list_tasks,
					  .stat_descriptor = stat_guest_fd,
					  .open_proc = open_own_proc,
					  .wake = wake_nobody};
	struct net_options options = {
		.guests = &guests, .uplink = HOST_FD_NONE, .hooks = {set_no_owner, tell_nobody}};
	struct rlimit usual;

	(void)state;
	on_linux = getenv("SOCKETS_ON_LINUX");
	start_emulator();
	REQUIRE(host_fd_open("/proc", O_PATH, &options.proc) == 0);
	REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
	REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, usual.rlim_max}) == 0);
	REQUIRE(net_init(&options) == 0);
	return setrlimit(RLIMIT_NOFILE, &usual);
}

static inline int set_up_guest(void **state)
{
	const int err = set_up_rig(state);

	caller.task = &((struct rig *)*state)->caller;
	guest_is_full = false;
	return err;
}

/* Once the guest has closed everything, no record and no descriptor may be left. */
static inline int tear_down_guest(void **state)
{
	for (int fd = GUEST_FIRST_FD; fd < GUEST_FD_END; fd++)
		close(fd);
	/*
	 * Each round frees what the one before has let go: a listener keeps the connections that
	 * nobody has accepted, and those keep the sockets that were sent through them.
	 */
	for (size_t before = SIZE_MAX; socket_table()->by_inode.count < before;) {
		before = socket_table()->by_inode.count;
		gc_scan_all();
		gc_sweep();
	}
	REQUIRE(socket_table()->by_inode.count == 0 && socket_table()->descriptors == 0);
	return tear_down_rig(state);
}

static inline void skip_on_linux(const char *reason)
{
	if (!on_linux)
		return;
	print_message("%s\n", reason);
	skip();
}

static inline struct net_address ip(const char *host, uint16_t port)
{
	struct net_address address = {.bytes = {0}};

	if (inet_pton(AF_INET, host, &address.v4.sin_addr) == 1) {
		address.family = AF_INET;
		address.length = sizeof(address.v4);
	} else {
		REQUIRE(inet_pton(AF_INET6, host, &address.v6.sin6_addr) == 1);
		address.family = AF_INET6;
		address.length = sizeof(address.v6);
	}
	address.v4.sin_port = htons(port);
	return address;
}

/* The process id keeps two runs on Linux apart. */
static inline struct net_address abstract(const char *name)
{
	scoped_free char *text = text_format("cordon-test-%d-%s", getpid(), name);
	struct net_address address = {.bytes = {0}};

	address.family = AF_UNIX;
	memcpy(address.local.sun_path + 1, text, strlen(text));
	address.length = (socklen_t)(sizeof(sa_family_t) + 1 + strlen(text));
	return address;
}

static inline uint16_t port_of(struct net_address address)
{
	return ntohs(address.v4.sin_port);
}

static inline void assert_address(struct net_address actual, struct net_address expected)
{
	assert_int_equal(actual.length, expected.length);
	assert_memory_equal(actual.bytes, expected.bytes, expected.length);
}

static inline int give_to_guest(void *peer_out, struct host_fd socket,
				const struct net_address *peer)
{
	if (guest_is_full)
		return -EMFILE;
	if (peer_out && peer)
		*(struct net_address *)peer_out = *peer;
	return (int)checked(fcntl(socket.raw, F_DUPFD_CLOEXEC, GUEST_FIRST_FD));
}

static inline int adopt_native(int result)
{
	scoped_fd fd = HOST_FD_NONE;
	const int err = host_fd_adopt(result, &fd);

	return err < 0 ? err : give_to_guest(NULL, fd, NULL);
}

static inline int guest_socket(int family, int type)
{
	return on_linux ? adopt_native(socket(family, type, 0))
			: net_socket(caller, (struct net_kind){family, type, 0},
				     (struct net_taker){give_to_guest, NULL});
}

static inline int guest_bind(int fd, struct net_address address)
{
	return on_linux ? (int)checked(bind(fd, (void *)address.bytes, address.length))
			: net_bind(caller, fd, &address);
}

static inline int guest_connect(int fd, struct net_address address)
{
	return on_linux ? (int)checked(connect(fd, (void *)address.bytes, address.length))
			: net_connect(caller, fd, &address);
}

static inline int guest_listen(int fd, int backlog)
{
	return on_linux ? (int)checked(listen(fd, backlog)) : net_listen(caller, fd, backlog);
}

static inline int guest_accept(int fd, struct net_address *peer)
{
	*peer = (struct net_address){.length = sizeof(peer->bytes)};
	return on_linux ? adopt_native(accept(fd, (void *)peer->bytes, &peer->length))
			: net_accept(caller, fd, false, (struct net_taker){give_to_guest, peer});
}

static inline struct net_address guest_name(int fd)
{
	struct net_address name = {.length = sizeof(name.bytes)};

	assert_int_equal(on_linux ? getsockname(fd, (void *)name.bytes, &name.length)
				  : net_get_name(caller, fd, false, &name),
			 0);
	return name;
}

static inline int guest_peer(int fd, struct net_address *peer)
{
	*peer = (struct net_address){.length = sizeof(peer->bytes)};
	return on_linux ? (int)checked(getpeername(fd, (void *)peer->bytes, &peer->length))
			: net_get_name(caller, fd, true, peer);
}

static inline int guest_set(int fd, int level, int name, int value)
{
	/* The filter passes these two on to the kernel. */
	const bool is_passed =
		level == SOL_SOCKET && (name == SO_REUSEADDR || name == SO_KEEPALIVE);
	struct net_option option = {.level = level, .name = name, .size = sizeof(value)};

	memcpy(option.value, &value, sizeof(value));

	const int result =
		on_linux || is_passed ? CALL_CONTINUE : net_set_option(caller, fd, &option);

	return result != CALL_CONTINUE
		       ? result
		       : (int)checked(setsockopt(fd, level, name, &value, sizeof(value)));
}

/* Returns the value. */
static inline int guest_get(int fd, int level, int name)
{
	struct net_option option = {.level = level, .name = name};
	int result = on_linux || (level == SOL_SOCKET && name == SO_KEEPALIVE)
			     ? CALL_CONTINUE
			     : net_get_option(caller, fd, &option);

	if (result == CALL_CONTINUE)
		result = (int)checked(
			getsockopt(fd, level, name, option.value, &(socklen_t){sizeof(int)}));
	if (result == 0)
		memcpy(&result, option.value, sizeof(result));
	return result;
}

/* Never waits, and returns 0 for success. An address of length 0 means the peer. */
static inline int guest_send(int fd, const void *data, size_t size, struct net_address to)
{
	if (!on_linux)
		return net_send(caller, fd,
				&(struct net_outgoing){to, data, size, MSG_DONTWAIT, false, {0}});
	return sendto(fd, data, size, MSG_DONTWAIT, to.length ? (void *)to.bytes : NULL,
		      to.length) < 0
		       ? last_error()
		       : 0;
}

struct received {
	int size; /* of the whole datagram, or a negative errno */
	struct net_address from;
	_Alignas(long) char data[4096];
};

/* Never waits. */
static inline struct received guest_receive(int fd, size_t room, int flags)
{
	struct received got = {.from.length = sizeof(got.from.bytes)};
	struct net_incoming message = {
		.data = got.data, .room = room, .flags = flags | MSG_DONTWAIT};

	if (on_linux) {
		got.size = (int)checked(recvfrom(fd, got.data, room, message.flags | MSG_TRUNC,
						 (void *)got.from.bytes, &got.from.length));
	} else {
		got.size = net_receive(caller, fd, &message);
		got.from = message.from;
	}
	return got;
}

static inline int bound_socket(int type, struct net_address address)
{
	const int fd = guest_socket(address.family, type);

	assert_int_equal(guest_bind(fd, address), 0);
	return fd;
}

/* It does not block. */
static inline int listening_socket(struct net_address address, int backlog)
{
	const int fd = bound_socket(SOCK_STREAM | SOCK_NONBLOCK, address);

	assert_int_equal(guest_listen(fd, backlog), 0);
	return fd;
}

static inline int client_of(int listener)
{
	const int fd = guest_socket(guest_name(listener).family, SOCK_STREAM);

	assert_int_equal(guest_connect(fd, guest_name(listener)), 0);
	return fd;
}

static inline bool polls(int fd, short event)
{
	return native_has_event((struct host_fd){fd}, event);
}

#define ANY_PORT ip("127.0.0.1", 0)
#define TO_PEER ((struct net_address){0})
