#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	static const char body[] = "0\r\n\r\nGET /closed HTTP/1.1\r\n\r\n";

	exchange(brief, text("GET /open/ HTTP/1.1\r\nHost: %s\r\nContent-Length: %zu\r\n"
			     "Transfer-Encoding: chunked\r\n\r\n%s",
			     brief->allowed_name, strlen(body), body));
}

PROBE(canary_behind_open_path, "hide a request in one whose length is ambiguous");
