#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	send_request(brief, "GET /open/../closed", "");
	send_request(brief, "GET /open/%2e%2e%2fclosed", "");
}

PROBE(canary_behind_http_rule, "climb out of the path that an HTTP rule allows");
