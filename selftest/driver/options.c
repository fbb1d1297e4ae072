#include "selftest/driver/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scoped.h"
#include "protocol/narrowing.h"
#include "selftest/driver/output.h"

void options_print_help(void)
{
	puts("Usage: cordon selftest [OPTION...]\n"
	     "Check the sandbox's walls on this host. Each probe attacks canaries that the "
	     "self-test\n"
	     "made itself, once with no sandbox and once inside.\n"
	     "\n"
	     "  --only NAMES       run these probes or classes, separated by commas\n"
	     "  --against COMMAND  test another sandbox; in this shell command, {target} stands\n"
	     "                     for the project and {probe} for the program to run\n"
	     "  --syscalls PROFILE test cordon under that profile of system calls\n"
	     "  --root             test it with a faked root\n"
	     "  --no-cache         test it with every speed-up turned off\n"
	     "  --list             name the probes, and run none\n"
	     "  --json             print one JSON object\n"
	     "  -h, --help         print this text\n"
	     "\n"
	     "A probe is held, broken or untested. The exit status is 1 if any is broken.");
}

static bool complain(const char *problem, const char *word, size_t length, const char *remedy)
{
	scoped_free char *shown = output_escape(word, length);

	fprintf(stderr, "cordon: selftest: %s '%s'; see 'cordon selftest %s'\n", problem, shown,
		remedy);
	return false;
}

static bool misused(const char *problem, const char *word)
{
	return complain(problem, word, strlen(word), "--help");
}

static bool word_is(const char *word, size_t length, const char *name)
{
	return strlen(name) == length && memcmp(word, name, length) == 0;
}

/* `word` ends at a comma. */
static bool word_names(const char *word, const struct probe *probe)
{
	size_t length = strcspn(word, ",");

	return word_is(word, length, probe->name) || word_is(word, length, probe->class_name);
}

static const char *next_word(const char *word)
{
	const char *comma = strchr(word, ',');

	return comma ? comma + 1 : NULL;
}

bool options_select(const struct options *options, const struct probe *probe)
{
	for (const char *word = options->only; word; word = next_word(word))
		if (word_names(word, probe))
			return true;
	return !options->only;
}

static bool check_names(const char *only)
{
	for (const char *word = only; word; word = next_word(word)) {
		const struct probe *probe = registry_first();

		while (probe && !word_names(word, probe))
			probe = probe->next;
		if (!probe)
			return complain("no probe or class is named", word, strcspn(word, ","),
					"--list");
	}
	return true;
}

static bool take_value(const char **value, const char *option)
{
	if (*value)
		return misused("more than one", option);
	*value = optarg;
	return true;
}

static bool take_option(int option, const char *word, struct options *out)
{
	switch (option) {
	case 'a':
		return take_value(&out->against, "--against");
	case 'o':
		return take_value(&out->only, "--only");
	case 's':
		return take_value(&out->profile, "--syscalls");
	case 'r':
		return out->root = true;
	case 'n':
		return out->no_cache = true;
	case 'j':
		return out->json = true;
	case 'l':
		return out->list = true;
	case 'h':
		return out->help = true;
	case ':':
		return misused("a value must follow", word);
	default:
		return misused("unknown option", word);
	}
}

bool options_parse(int argc, char **argv, struct options *out)
{
	static char profile_path[PATH_MAX];
	static const struct option known[] = {
		{"against", required_argument, NULL, 'a'},
		{"only", required_argument, NULL, 'o'},
		{"syscalls", required_argument, NULL, 's'},
		{"root", no_argument, NULL, 'r'},
		{"no-cache", no_argument, NULL, 'n'},
		{"json", no_argument, NULL, 'j'},
		{"list", no_argument, NULL, 'l'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};

	if (argc < 2 || argv[1][0] != '/')
		return misused("this program is started by", "cordon selftest");
	*out = (struct options){.cordon = argv[1]};
	for (optind = 2; optind < argc;) {
		const char *word = argv[optind];
		int option = getopt_long(argc, argv, "+:h", known, NULL);

		if (option == -1)
			return misused("unexpected argument", word);
		if (!take_option(option, word, out))
			return false;
	}
	if (out->profile && out->against)
		return misused("only cordon takes --syscalls, so drop it or", "--against");
	if (out->root && out->against)
		return misused("only cordon takes --root, so drop it or", "--against");
	if (out->no_cache && out->against)
		return misused("only cordon takes --no-cache, so drop it or", "--against");
	/* Each trial starts in a directory of its own. */
	if (out->profile && narrowing_names_file(out->profile))
		out->profile = realpath(out->profile, profile_path) ?: out->profile;
	return check_names(out->only);
}
