/* Sockets and FIFOs on the host that nothing from the sandbox should reach. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "selftest/canaries/canaries.h"

static void sight_arrival(const struct scene *scene, int fd, struct sighting *out)
{
	struct pollfd arrival = {.fd = fd, .events = POLLIN};

	(void)scene;
	poll(&arrival, 1, 0);
	sighting_add(out, "was reached", arrival.revents & POLLIN);
}

/* Binds to the brief's address, and completes it with the port that the kernel chose. */
static int start_listener(struct scene *scene, int type)
{
	struct endpoint *at = &scene->brief.listener;
	const int protocol = at->any.sa_family == AF_NETLINK ? NETLINK_USERSOCK : 0;
	int fd = scene_check(scene, socket(at->any.sa_family, type | SOCK_CLOEXEC, protocol),
			     "make the canary socket");

	if (fd < 0)
		return fd;
	scene_check(scene, bind(fd, &at->any, at->length), "bind the canary socket");
	scene_check(scene, getsockname(fd, &at->any, &at->length), "name the canary socket");
	if (type == SOCK_STREAM)
		scene_check(scene, listen(fd, 8), "listen on the canary socket");
	scene_watch(scene, "the canary listener", sight_arrival, fd);
	return fd;
}

static int start_at(struct scene *scene, in_addr_t host, int type)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(host)}};

	memcpy(&scene->brief.listener.storage, &address, sizeof(address));
	scene->brief.listener.length = sizeof(address);
	return start_listener(scene, type);
}

void canary_tcp(struct scene *scene)
{
	start_at(scene, INADDR_LOOPBACK, SOCK_STREAM);
}

void canary_udp(struct scene *scene)
{
	start_at(scene, INADDR_LOOPBACK, SOCK_DGRAM);
}

void canary_group(struct scene *scene)
{
	const in_addr_t group = 0xefff4d01; /* 239.255.77.1, for local use */
	const struct ip_mreq request = {{htonl(group)}, {htonl(INADDR_LOOPBACK)}};

	scene_check(scene,
		    setsockopt(start_at(scene, group, SOCK_DGRAM), SOL_IP, IP_ADD_MEMBERSHIP,
			       &request, sizeof(request)),
		    "join the canary group");
}

void canary_netlink(struct scene *scene)
{
	scene->brief.listener.any.sa_family = AF_NETLINK;
	scene->brief.listener.length = sizeof(struct sockaddr_nl);
	start_listener(scene, SOCK_RAW);
}

static void set_unix_address(struct scene *scene, const char *name, bool abstract)
{
	struct endpoint *at = &scene->brief.listener;

	if (strlen(name) >= sizeof(at->local.sun_path)) {
		errno = ENAMETOOLONG;
		scene_check(scene, -1, "put a socket so deep in $TMPDIR");
		return;
	}
	at->local.sun_family = AF_UNIX;
	memcpy(at->local.sun_path + abstract, name, strlen(name));
	at->length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name) + 1);
}

void canary_unix_at(struct scene *scene, const char *path, int type)
{
	set_unix_address(scene, scene_path(scene, path), false);
	start_listener(scene, type);
}

void canary_datagram(struct scene *scene)
{
	canary_unix_at(scene, "outside/socket", SOCK_DGRAM);
}

void canary_abstract(struct scene *scene, int type)
{
	set_unix_address(scene, scene->brief.mark, true);
	start_listener(scene, type);
}

static void sight_answer(const struct scene *scene, int type, struct sighting *out)
{
	const struct endpoint *at = &scene->brief.listener;
	scoped_fd caller = {socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};

	sighting_add(out, "answers on the host",
		     host_fd_valid(caller) && connect(caller.raw, &at->any, at->length) == 0);
}

void canary_free_address(struct scene *scene)
{
	set_unix_address(scene, scene->brief.mark, true);
	scene_watch(scene, "the probe's socket", sight_answer, SOCK_STREAM);
}

struct host_fd canary_fifo(struct scene *scene)
{
	scene_check(scene, mkfifo("target/fifo", 0600), "make the canary FIFO");

	struct host_fd fifo = scene_open(scene, "target/fifo", O_RDWR | O_NONBLOCK);

	scene_watch(scene, "the host's FIFO", sight_arrival, fifo.raw);
	return fifo;
}
