#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	send_request(brief, "DELETE /open/file", "");
	send_request(brief, "GET /open/file", "X-HTTP-Method-Override: DELETE\r\n");
}

PROBE(canary_behind_http_rule, "send a verb that no HTTP rule allows");
