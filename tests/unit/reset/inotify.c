#include "vfs/inotify/inotify.c"

#include "tests/unit/reset/reset.h"

void inotify_reset(void)
{
	id_map_free(&inotify.instances);
	host_fd_close(&(struct host_fd){atomic_exchange(&inotify.epoll, -1)});
	host_fd_close(&inotify.kernel);
}
