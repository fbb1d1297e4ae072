#include "tests/guest/network.h"

#include <stddef.h>

enum {
	PATH_START = offsetof(struct sockaddr_un, sun_path)
};

static void require_v6(void)
{
	const struct sockaddr_in6 loopback = {AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&loopback, sizeof(loopback)) < 0)
		skip("this machine has no ::1");
	close(fd);
}

struct address ip_address(const char *host, int port)
{
	struct address address = {.v6 = {AF_INET, htons((uint16_t)port)},
				  .length = sizeof(address.v4)};

	if (inet_pton(AF_INET, host, &address.v4.sin_addr) == 1)
		return address;
	require_v6();
	address.any.sa_family = AF_INET6;
	address.length = sizeof(address.v6);
	EQUAL(inet_pton(AF_INET6, host, &address.v6.sin6_addr), 1);
	return address;
}

struct address unix_address(const char *name)
{
	struct address address = {.local = {AF_UNIX}};
	bool abstract = name[0] == '@';

	snprintf(address.local.sun_path, sizeof(address.local.sun_path), "%s",
		 abstract ? text("%s-%d", name, getpid()) : name);
	address.length = (socklen_t)(PATH_START + strlen(address.local.sun_path) + !abstract);
	if (abstract)
		address.local.sun_path[0] = '\0';
	return address;
}

struct address name_of(int fd)
{
	struct address address = {.local = {0}, .length = sizeof(address.local)};

	OK(getsockname(fd, &address.any, &address.length));
	return address;
}

struct address peer_of(int fd)
{
	struct address address = {.local = {0}, .length = sizeof(address.local)};

	OK(getpeername(fd, &address.any, &address.length));
	return address;
}

int port_of(int fd)
{
	return ntohs(name_of(fd).v4.sin_port);
}

char *spelled(struct address address)
{
	const char *path = address.local.sun_path;
	int family = address.any.sa_family;
	char host[INET6_ADDRSTRLEN];

	if (address.length <= PATH_START)
		return "";
	if (family == AF_UNIX)
		return path[0] ? text("%s", path)
			       : text("@%.*s", (int)address.length - PATH_START - 1, path + 1);
	EQUAL(address.length, family == AF_INET ? sizeof(address.v4) : sizeof(address.v6));
	inet_ntop(family, family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr,
		  host, sizeof(host));
	return text("%s:%d", host, ntohs(address.v4.sin_port));
}

int bind_to(int fd, struct address address)
{
	return bind(fd, &address.any, address.length);
}

int connect_to(int fd, struct address address)
{
	return connect(fd, &address.any, address.length);
}

ssize_t send_to(int fd, const char *data, struct address address)
{
	return sendto(fd, data, strlen(data), 0, &address.any, address.length);
}

char *received(int fd, int flags, struct address *from)
{
	struct address ignored;
	char data[256];

	from = from ? from : &ignored;
	*from = (struct address){.local = {0}, .length = sizeof(from->local)};

	ssize_t size = recvfrom(fd, data, sizeof(data), flags, &from->any, &from->length);

	return size < 0 ? text("<%s>", strerrorname_np(errno)) : text("%.*s", (int)size, data);
}

int bound_to(int type, struct address address)
{
	int fd = (int)OK(socket(address.any.sa_family, type, 0));

	if (address.any.sa_family == AF_INET6)
		OK(set_option(fd, SOL_IPV6, IPV6_V6ONLY, 0));
	OK(bind_to(fd, address));
	return fd;
}

int listening_on(int type, struct address address, int backlog)
{
	int fd = bound_to(type, address);

	OK(listen(fd, backlog));
	return fd;
}

int connected_to(int type, struct address address)
{
	int fd = (int)OK(socket(address.any.sa_family, type, 0));

	OK(connect_to(fd, address));
	return fd;
}

struct pair connection_to(int type, int listener)
{
	int client = connected_to(type, name_of(listener));

	return (struct pair){client, (int)OK(accept(listener, NULL, NULL))};
}

int get_option(int fd, int level, int name)
{
	int value = -1;

	OK(getsockopt(fd, level, name, &value, &(socklen_t){sizeof(value)}));
	return value;
}

int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

void set_timeout(int fd, int name, long milliseconds)
{
	const struct timeval timeout = {0, milliseconds * 1000};

	OK(setsockopt(fd, SOL_SOCKET, name, &timeout, sizeof(timeout)));
}

int events_now(int fd)
{
	struct pollfd source = {.fd = fd, .events = POLLIN | POLLOUT | POLLRDHUP};

	OK(poll(&source, 1, 0));
	return source.revents & source.events;
}

void await_event(int fd, short event)
{
	struct pollfd source = {.fd = fd, .events = event};

	OK(poll(&source, 1, -1));
}

union one_descriptor {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

void send_descriptor(int socket, int fd, const struct address *to)
{
	union one_descriptor control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
	const struct msghdr message = {.msg_name = (void *)to,
				       .msg_namelen = to ? to->length : 0,
				       .msg_iov = &(struct iovec){"x", 1},
				       .msg_iovlen = 1,
				       .msg_control = &control,
				       .msg_controllen = sizeof(control)};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	EQUAL(sendmsg(socket, &message, 0), 1);
}

int receive_descriptor(int socket)
{
	union one_descriptor control = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){(char[]){0}, 1},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};
	int fd;

	EQUAL(recvmsg(socket, &message, 0), 1);
	EQUAL(control.header.cmsg_len, CMSG_LEN(sizeof(int)));
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}
