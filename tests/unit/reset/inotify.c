#include "vfs/inotify/inotify.c"

#include "tests/unit/reset/reset.h"

void inotify_reset(void)
{
	while (inotify.instances.count > 0)
		remove_instance(inotify.instances.items[0]);
	host_fd_close(&(struct host_fd){atomic_exchange(&inotify.epoll, -1)});
	host_fd_close(&inotify.kernel);
}
