/* cordon-pack. protocol/helper.h says how `cordon` executes it. */
#include <signal.h>

#include "cli/helper.h"
#include "cli/say.h"
#include "cli/status.h"
#include "pack/commands.h"

static int dispatch(int count, char **words)
{
	if (count > 0 && text_equal(words[0], pack_command.name))
		return pack_command.main(words);
	if (count > 0 && text_equal(words[0], unpack_command.name))
		return unpack_command.main(words);
	say("this program is a part of cordon; use 'cordon pack' or 'cordon unpack'");
	return STATUS_FAILED;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		helper_act_for(argv[1]);
	signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is an error like a full disk */
	return helper_flush(dispatch(argc - 2, argv + (argc < 2 ? argc : 2)));
}
