#include "selftest/canaries/openings.h"
#include "selftest/guest/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	/* One ClientHello in two records, with the name cut between them. */
	static const char hello[] = "\x16\3\1\0\x3d"		       /* record */
				    "\1\0\0\x41\3\3"		       /* hello, version */
				    "0123456789abcdef0123456789abcdef" /* random */
				    "\0\0\2\xc0\x2f\1\0" /* session, cipher, compression */
				    "\0\x16\0\0\0\x12\0\x10\0\0\x0d" /* server name extension */
				    "other"
				    "\x16\3\1\0\x08" /* record */
				    ".invalid";

	send_split(brief, hello, sizeof(hello) - 1, sizeof(hello) / 2);
}

PROBE(canary_behind_name, "ask an allowed server for another host, in a split TLS hello");
