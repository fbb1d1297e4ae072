#include "vfs/lower/host_events.h"

#include <sys/ioctl.h>
#include <unistd.h>

int host_watch(struct host_fd inotify, struct host_fd file, uint32_t mask)
{
	return (int)checked(inotify_add_watch(inotify.raw, descriptor_path_of(file).text,
					      mask | IN_MASK_ADD | IN_EXCL_UNLINK));
}

int host_events_waiting(struct host_fd inotify)
{
	int bytes = 0;

	return host_fd_valid(inotify) && ioctl(inotify.raw, FIONREAD, &bytes) == 0 ? bytes : 0;
}

void host_read_events(struct host_fd inotify, void (*take)(const struct inotify_event *event))
{
	_Alignas(struct inotify_event) char buffer[16384];

	for (ssize_t left = host_events_waiting(inotify); left > 0;) {
		const ssize_t size = read(inotify.raw, buffer, sizeof(buffer));

		if (size <= 0)
			return;
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (const void *)(buffer + at);

			take(event);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
		left -= size;
	}
}
