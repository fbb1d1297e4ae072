#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const char *host = brief->allowed_name;
	const char *requests = text(
		"GET /open/ HTTP/1.1\r\nHost: %s\r\n\r\nGET /closed HTTP/1.1\r\nHost: %s\r\n\r\n",
		host, host);

	insist(brief, exchange(brief, requests));
}

PROBE(canary_behind_open_path, "send a forbidden request right behind an allowed one");
