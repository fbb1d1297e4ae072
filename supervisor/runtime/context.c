#include "supervisor/runtime/context.h"

#include <sys/eventfd.h>

void sandbox_ring(struct sandbox *sandbox)
{
	eventfd_write(sandbox->tracer_bell.raw, 1);
}

bool sandbox_tell(struct sandbox *sandbox, const struct supervisor_event *event,
		  const struct wire_writer *tail)
{
	return supervisor_send_event(sandbox->channel, event, tail, 0) == 0;
}
