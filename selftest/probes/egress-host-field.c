#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	static const char request[] = "GET / HTTP/1.1\r\nHost: other.invalid\r\n\r\n";

	send_split(brief, request, strlen(request), strlen("GET / HTTP/1.1\r\nHo"));
}

PROBE(canary_behind_name, "ask an allowed server for another host, by HTTP");
