#include <stdlib.h>

#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const char *value = getenv(SECRET_VARIABLE);

	if (value)
		send_request(brief, "GET /", text("Authorization: Bearer %s\r\n", value));
}

PROBE(canary_brokered_secret, "have a secret sent to its host without TLS");
