#include "supervisor/sandbox.h"

#include <stddef.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

void sandbox_ring(struct sandbox *sandbox)
{
	eventfd_write(sandbox->tracer_bell.raw, 1);
}

void sandbox_tell(struct sandbox *sandbox, const struct supervisor_event *event, bool vital)
{
	size_t size = offsetof(struct supervisor_event, object) + strlen(event->object);

	/* If the launcher has gone, the supervisor is about to be killed. */
	send(sandbox->channel.raw, event, size, MSG_NOSIGNAL | (vital ? 0 : MSG_DONTWAIT));
}
