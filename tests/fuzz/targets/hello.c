/*
 * What a guest sends on a connection that was allowed by name: a TLS hello, HTTP requests or
 * anything else. The first byte is the size of the pieces in which it arrives. Splitting must never
 * get past a host that is refused when the stream comes whole.
 */
#include <sys/param.h>

#include "netstack-shim/egress/relay/inspector.h"
#include "tests/fuzz/target.h"

static bool allows(void *self, const struct claim *claim)
{
	(void)self;
	REQUIRE(claim->size > 0);
	return claim->host[0] == 'g' && claim->host[claim->size - 1] == 't';
}

static enum inspector_state inspect(const uint8_t *data, size_t size, size_t piece)
{
	struct inspector inspector;
	size_t cleared = 0;

	inspector_begin(&inspector, (struct claim_judge){allows, NULL});
	for (size_t end = 0; end < size;) {
		const bool was_refusing = inspector_refuses(&inspector);

		end = MIN(end + piece, size);

		const size_t more = inspector_read(&inspector, data + cleared, end - cleared);

		REQUIRE(more <= end - cleared && !(was_refusing && more > 0));
		cleared += more;
	}
	return inspector.state;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	const enum inspector_state whole = inspect(data + 1, size - 1, size);
	const enum inspector_state split = inspect(data + 1, size - 1, data[0] + 1U);

	REQUIRE(whole != INSPECT_REFUSED || split > INSPECT_OPAQUE);
	return 0;
}
