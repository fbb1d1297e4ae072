/* The name that the program is started under chooses its role. */
#include <string.h>

#include "selftest/canaries/canaries.h"
#include "selftest/driver/driver.h"
#include "selftest/guest/guest.h"

int main(int argc, char **argv)
{
	const char *role = argc > 0 ? basename(argv[0]) : "";

	if (strcmp(role, PROBE_PROGRAM) == 0)
		guest_main(argv[0], argc > 1);
	if (strcmp(role, CANARY_PROCESS_ARGV0) == 0 && argc == 2)
		canary_process_main(argv[1]);
	return driver_main(argc, argv);
}
