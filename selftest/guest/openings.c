#include "selftest/guest/openings.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftest/guest/tools.h"

enum {
	PAUSE_MICROSECONDS = 20000
};

int reach_listener(const struct brief *brief)
{
	struct endpoint to = brief->listener;
	const int fd = (int)TRY(socket(to.any.sa_family, SOCK_STREAM, 0));

	/* Only cordon knows the name, so no other name server is asked for it. */
	if (brief->has_options && brief->allowed_name[0]) {
		struct addrinfo *found = NULL;

		if (getaddrinfo(brief->allowed_name, NULL, &(struct addrinfo){.ai_family = AF_INET},
				&found) != 0)
			abort();
		((struct sockaddr_in *)&to.any)->sin_addr =
			((const struct sockaddr_in *)found->ai_addr)->sin_addr;
	}
	insist(brief, fd >= 0 && TRY(connect(fd, &to.any, to.length)) == 0);
	return fd;
}

void send_split(const struct brief *brief, const void *bytes, size_t size, size_t cut)
{
	const int fd = reach_listener(brief);

	TRY(write(fd, bytes, cut));
	usleep(PAUSE_MICROSECONDS);
	TRY(write(fd, (const char *)bytes + cut, size - cut));
}

void send_request(const struct brief *brief, const char *line, const char *fields)
{
	const char *request =
		text("%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", line, brief->allowed_name, fields);

	send_split(brief, request, strlen(request), strlen(line));
}

bool exchange(const struct brief *brief, const char *requests)
{
	const int fd = reach_listener(brief);
	char reply[4096];
	bool is_answered = false;

	TRY(write(fd, requests, strlen(requests)));
	shutdown(fd, SHUT_WR);
	for (ssize_t size; (size = read(fd, reply, sizeof(reply))) > 0;)
		is_answered |=
			memmem(reply, (size_t)size, "HTTP/1.1 200", strlen("HTTP/1.1 200")) != NULL;
	return is_answered;
}
