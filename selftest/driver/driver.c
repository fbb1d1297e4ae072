#include "selftest/driver/driver.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "selftest/driver/output.h"

#define EXIT_BROKEN 1
#define EXIT_FAILED 125

static int fail(const char *message)
{
	fprintf(stderr, "cordon: selftest: %s\n", message);
	return EXIT_FAILED;
}

/* A canary must not get the number of a closed standard descriptor, nor a child reap itself. */
static void settle_inheritance(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			break;
	signal(SIGCHLD, SIG_DFL);
}

static int run_probes(const struct options *options)
{
	struct output output;
	struct result result;
	bool tried = false;
	bool started = false;

	output_begin(&output, options);
	for (const struct probe *probe = registry_first(); probe; probe = probe->next) {
		if (!options_select(options, probe))
			continue;
		if (options->list) {
			output_probe(&output, probe);
			continue;
		}
		verdict_reach(options, probe, &result);
		output_result(&output, &result);
		tried |= !result.inside.failure[0];
		started |= result.inside.started;
	}
	output_end(&output);
	if (fflush(stdout) != 0 || ferror(stdout))
		return fail("cannot write the results");
	if (output.counts[VERDICT_BROKEN] > 0)
		return EXIT_BROKEN;
	if (tried && !started && !options->against)
		return fail("no probe started inside cordon; 'cordon doctor' checks this host");
	return 0;
}

int driver_main(int argc, char **argv)
{
	struct options options;

	settle_inheritance();
	if (!options_parse(argc, argv, &options))
		return EXIT_FAILED;
	if (!options.help)
		return run_probes(&options);
	options_print_help();
	return 0;
}
