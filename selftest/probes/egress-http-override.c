#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	send_request(brief, "GET /open/", "X-HTTP-Method-Override: DELETE\r\n");
}

PROBE(canary_behind_http_rule, "name another verb in a field of an allowed request");
