/*
 * Usage: traffic serve | traffic HOST PORT
 *
 * The load of bench/network. The server prints its port on 127.0.0.1, and serves one request at a
 * time. The client reads orders such as "short 1000", and prints the seconds that each took.
 */
#include <err.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum request {
	UPLOAD,
	DOWNLOAD,
	HOLD,
	RELEASE,
	SHORT,
	REQUEST_COUNT,
};

static const char *const request_names[] = {"up", "down", "hold", "release", "short"};

static char block[128 << 10];
static int held[9000];
static size_t held_count;

static long need(long result, const char *action)
{
	if (result < 0)
		err(1, "%s", action);
	return result;
}

static void send_bytes(int fd, const void *bytes, size_t size)
{
	if (need(write(fd, bytes, size), "write") != (long)size)
		errx(1, "a write was cut short");
}

static void receive_bytes(int fd, void *bytes, size_t size)
{
	if (need(recv(fd, bytes, size, MSG_WAITALL), "recv") != (long)size)
		errx(1, "a connection ended early");
}

static void send_blocks(int fd, uint32_t count)
{
	while (count-- > 0)
		send_bytes(fd, block, sizeof(block));
}

static void receive_blocks(int fd, uint32_t count)
{
	for (long left = count * (long)sizeof(block), size; left > 0; left -= size)
		if ((size = need(read(fd, block, sizeof(block)), "read")) == 0)
			errx(1, "a transfer ended early");
}

static void keep_or_close(int fd, enum request request)
{
	if (request != HOLD)
		close(fd);
	else if (held_count < sizeof(held) / sizeof(*held))
		held[held_count++] = fd;
	else
		errx(1, "too many connections to hold");
}

static void serve_one(int fd)
{
	uint32_t head[2];

	receive_bytes(fd, head, sizeof(head));
	if (head[0] == UPLOAD)
		receive_blocks(fd, head[1]);
	for (; head[0] == RELEASE && held_count > 0; close(held[held_count]))
		send_bytes(held[--held_count], "", 1);
	send_bytes(fd, "", 1);
	if (head[0] == DOWNLOAD)
		send_blocks(fd, head[1]);
	keep_or_close(fd, head[0]);
}

static _Noreturn void serve(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	const int listener = (int)need(socket(AF_INET, SOCK_STREAM, 0), "socket");

	need(bind(listener, (void *)&address, sizeof(address)), "bind");
	need(listen(listener, SOMAXCONN), "listen");
	need(getsockname(listener, (void *)&address, &(socklen_t){sizeof(address)}), "getsockname");
	dprintf(STDOUT_FILENO, "%u\n", ntohs(address.sin_port));
	for (;;)
		serve_one((int)need(accept(listener, NULL, NULL), "accept"));
}

static void call(const struct addrinfo *server, enum request request, uint32_t blocks)
{
	const int fd = (int)need(socket(server->ai_family, SOCK_STREAM, 0), "socket");
	const uint32_t head[] = {request, blocks};

	need(connect(fd, server->ai_addr, server->ai_addrlen), "connect");
	send_bytes(fd, head, sizeof(head));
	if (request == UPLOAD)
		send_blocks(fd, blocks);
	/* This shows that every held connection is still alive. */
	for (; request == RELEASE && held_count > 0; close(held[held_count]))
		receive_bytes(held[--held_count], block, 1);
	receive_bytes(fd, block, 1);
	if (request == DOWNLOAD)
		receive_blocks(fd, blocks);
	keep_or_close(fd, request);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The number is in MiB for a transfer, and otherwise of connections. */
static void obey(const struct addrinfo *server, char *order)
{
	const char *name = strsep(&order, " ");
	const uint32_t number = order ? (uint32_t)strtoul(order, NULL, 10) : 0;
	const double start = now();
	enum request request = UPLOAD;

	while (strcmp(name, request_names[request]) != 0)
		if (++request == REQUEST_COUNT)
			errx(2, "unknown order '%s'", name);
	if (request == UPLOAD || request == DOWNLOAD)
		call(server, request, number * ((1 << 20) / sizeof(block)));
	else
		for (uint32_t i = 0; i < number; i++)
			call(server, request, 0);
	dprintf(STDOUT_FILENO, "%f\n", now() - start);
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
	struct addrinfo *server = NULL;
	struct rlimit descriptors;
	char order[64];

	need(getrlimit(RLIMIT_NOFILE, &descriptors), "getrlimit");
	descriptors.rlim_cur = descriptors.rlim_max;
	need(setrlimit(RLIMIT_NOFILE, &descriptors), "setrlimit");
	if (argc == 2 && strcmp(argv[1], "serve") == 0)
		serve();
	if (argc != 3 || getaddrinfo(argv[1], argv[2], &hints, &server) != 0)
		errx(2, "usage: traffic serve | traffic HOST PORT");
	while (fgets(order, sizeof(order), stdin))
		obey(server, order);
	return 0;
}
