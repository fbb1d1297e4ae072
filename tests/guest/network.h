/* What the socket cases share. They aim only at sockets of their own, on the loopback. */
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/guest/guest.h"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
	};
	socklen_t length;
};

struct pair {
	int near;
	int far;
};

/* Skips the case if the host is an IPv6 one and the machine has no IPv6. */
struct address ip_address(const char *host, int port);
/* A name that starts with @ is abstract, and gets the case's process id added. */
struct address unix_address(const char *name);
struct address name_of(int fd);
struct address peer_of(int fd);
int port_of(int fd);
/* HOST:PORT, or a Unix name. */
char *spelled(struct address address);

int bind_to(int fd, struct address address);
int connect_to(int fd, struct address address);
ssize_t send_to(int fd, const char *data, struct address address);
/* The next message or piece of a stream, or the errno's name in angle brackets. */
char *received(int fd, int flags, struct address *from);

/* These return a new socket. */
int bound_to(int type, struct address address);
int listening_on(int type, struct address address, int backlog);
int connected_to(int type, struct address address);
/* `far` is the accepted side. */
struct pair connection_to(int type, int listener);

int get_option(int fd, int level, int name);
int set_option(int fd, int level, int name, int value);
void set_timeout(int fd, int name, long milliseconds);
/* Which of POLLIN, POLLOUT and POLLRDHUP it has now. */
int events_now(int fd);
void await_event(int fd, short event);

/* One byte with a descriptor. `to` may be NULL. */
void send_descriptor(int socket, int fd, const struct address *to);
int receive_descriptor(int socket);
