#include "cli/masking/confidential.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"

enum {
	LONGEST_SECRET_WORD = 10,
	LONGEST_WORDS = 24, /* as in my-app_test2 */
	MOST_DIGITS = 2,
};

/* These are shell patterns, and case is ignored. */
static const char *const secret_names[] = {
	"*TOKEN*", "*SECRET*", "*PASS*", "*_PWD", "*KEY*", "*CREDENTIAL*",
	"*AUTH",   "PIN",      "*_PIN",	 "*OTP",  NULL,
};

static const char *const setting_names[] = {
	"PATH",
	"LD_LIBRARY_PATH",
	"PKG_CONFIG_PATH",
	"PYTHONPATH",
	"NODE_PATH",
	"CLASSPATH",
	"GOPATH",
	"MANPATH",
	"HOME",
	"TMPDIR",
	"XDG_*_HOME",
	"USER",
	"LOGNAME",
	"SHELL",
	"TERM",
	"COLORTERM",
	"TZ",
	"LANG",
	"LANGUAGE",
	"LC_ALL",
	"LC_CTYPE",
	"EDITOR",
	"PAGER",
	"CC",
	"CXX",
	"CFLAGS",
	"CXXFLAGS",
	"CPPFLAGS",
	"LDFLAGS",
	"MAKEFLAGS",
	"GOFLAGS",
	"RUSTFLAGS",
	"NODE_OPTIONS",
	"NODE_ENV",
	"RAILS_ENV",
	"PGHOST",
	"PGDATABASE",
	"PGUSER",
	"RUST_LOG",
	"NO_PROXY",
	NULL,
};

static const char *const setting_values[] = {
	"true",	      "false",	     "none",	       "always",  "enabled", "disabled",
	"default",    "release",     "verbose",	       "warning", "testing", "staging",
	"production", "development", "latest",	       "stable",  "nightly", "x86_64",
	"localhost",  "127.0.0.1",   "noninteractive", NULL,
};

static bool is_among(const char *text, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, text, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

bool variable_is_confidential(const char *name, const char *value)
{
	const size_t shortest =
		is_among(name, secret_names) ? CONFIDENTIAL_SHORTEST_NAMED : CONFIDENTIAL_SHORTEST;

	return strlen(value) >= shortest && !is_among(name, setting_names) &&
	       !is_among(value, setting_values) && !(value[0] == '/' && access(value, F_OK) == 0);
}

bool variable_is_plain_word(const char *name, const char *value)
{
	const char *rest = value + (isupper((unsigned char)*value) != 0);
	const size_t length = strlen(value);

	if (is_among(name, secret_names))
		return length <= LONGEST_SECRET_WORD && !rest[strspn(rest, SMALL_LETTERS)];
	rest += strspn(rest, SMALL_LETTERS "-_");
	return length <= LONGEST_WORDS && strlen(rest) <= MOST_DIGITS &&
	       !rest[strspn(rest, "0123456789")];
}
