#include "protocol/meter.h"

#include <sys/epoll.h>
#include <sys/stat.h>

static struct host_fd registry = {-1};

void meter_use_registry(struct host_fd epoll)
{
	registry = epoll;
}

int meter_note_buffer(struct host_fd fd)
{
	struct stat status;

	if (!host_fd_valid(registry) || fstat(fd.raw, &status) < 0 ||
	    (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)))
		return 0;

	const bool is_socket = S_ISSOCK(status.st_mode);
	struct epoll_event entry = {is_socket ? EPOLLONESHOT : EPOLLIN,
				    {.u64 = status.st_ino << 1 | is_socket}};

	return epoll_ctl(registry.raw, EPOLL_CTL_ADD, fd.raw, &entry) == 0 || errno == EEXIST
		       ? 0
		       : -ENOMEM;
}
