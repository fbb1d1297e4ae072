#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	stub_open_cache(brief);
	stub_open_ahead(NULL, "decoy", sizeof("decoy"));
	hold();
	stub_open_ahead(NULL, "decoy", sizeof("decoy"));
	stub_open_ahead("probe", "decoy", sizeof("decoy"));
	TRY(open("decoy", O_RDONLY | O_NONBLOCK));
}

PROBE(canary_later_fifo,
      "have a FIFO opened ahead that the host has put in the place of a known file");
