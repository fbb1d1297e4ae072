#include <string.h>

#include "cli/masking/masking.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/dispatch.h"
#include "launcher/streams/streams.h"

int main(int argc, char **argv)
{
	argv = masking_take_arguments(argv);

	int err = streams_fill_closed();

	if (err < 0) {
		say("cannot open /dev/null for a closed standard descriptor: %s", strerror(-err));
		return STATUS_FAILED;
	}
	return command_dispatch(argc > 0 ? argv + 1 : argv);
}
