#include "supervisor/sandbox.h"

#include <stddef.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/scoped.h"
#include "vfs/hash.h"

void sandbox_ring(struct sandbox *sandbox)
{
	eventfd_write(sandbox->tracer_bell.raw, 1);
}

bool sandbox_tell(struct sandbox *sandbox, const struct supervisor_event *event, bool vital)
{
	size_t size = offsetof(struct supervisor_event, object) + strlen(event->object);

	return send(sandbox->channel.raw, event, size, MSG_NOSIGNAL | (vital ? 0 : MSG_DONTWAIT)) >
	       0;
}

static bool is_news(struct sandbox *sandbox, uint64_t denial)
{
	scoped_lock(&sandbox->denials_lock);
	for (size_t i = 0; i < sandbox->denial_count; i++) {
		if (sandbox->denials[i] == denial)
			return false;
	}
	if (sandbox->denial_count == DENIAL_LIMIT)
		return false;
	sandbox->denials[sandbox->denial_count++] = denial;
	return true;
}

void sandbox_tell_denial(struct sandbox *sandbox, const struct supervisor_event *event)
{
	if (is_news(sandbox, hash_bytes(event, sizeof(*event), sandbox->tasks.seed)))
		sandbox_tell(sandbox, event, false);
}
