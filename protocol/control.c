#include "protocol/control.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

int control_socket(struct host_fd directory, bool listens, struct host_fd *out)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	scoped_fd fd = HOST_FD_NONE;
	const int err = host_fd_adopt(
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0),
		&fd);

	if (err < 0)
		return err;
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_SOCKET,
		 directory.raw);
	if (listens ? bind(fd.raw, (void *)&address, sizeof(address)) < 0 ||
			      listen(fd.raw, SOMAXCONN) < 0
		    : connect(fd.raw, (void *)&address, sizeof(address)) < 0)
		return last_error();
	*out = host_fd_move(&fd);
	return 0;
}

int control_describe_job(const char *directory, char *const *argv, char *const *variables,
			 struct host_fd *out)
{
	scoped_writer description = {0};

	wire_put_string(&description, directory);
	wire_put_list(&description, argv);
	wire_put_list(&description, variables);
	return description.failed
		       ? -ENOMEM
		       : host_fd_sealed("cordon-job", 0, description.data, description.size, out);
}
