/* Usage: fetch HOST PORT. Prints the server's greeting, having found it with libc's resolver. */
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
	struct addrinfo *found = NULL;
	char line[64];

	if (argc != 3 || getaddrinfo(argv[1], argv[2], &hints, &found) != 0)
		return 2;

	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (connect(fd, found->ai_addr, found->ai_addrlen) < 0)
		return 1;

	const ssize_t size = read(fd, line, sizeof(line));

	return size <= 0 || fwrite(line, (size_t)size, 1, stdout) != 1;
}
