#include "review/clean_config.h"

#include <fnmatch.h>
#include <git2.h>
#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "policy/ci.h"

static const char *const secret_keys[] = {"http.*",	 "credential.*", "include.*",
					  "includeif.*", "core.askpass", "core.sshcommand",
					  "*token",	 "*password",	 "*.smtppass"};

/* Over HTTP, the name alone may be a token. Over ssh it is needed, and no secret. */
static char *without_userinfo(const char *text)
{
	const char *scheme = strcasestr(text, "http");
	const char *authority = scheme ? strstr(scheme, "://") : NULL;

	if (!authority)
		return text_copy(text);
	authority += strlen("://");

	const char *at = memrchr(authority, '@', strcspn(authority, "/"));

	return text_format("%.*s%s", (int)(authority - text), text, at ? at + 1 : authority);
}

static void put_quoted(struct wire_writer *out, const char *text, size_t length)
{
	wire_put_u8(out, '"');
	for (size_t i = 0; i < length; i++) {
		if (strchr("\"\\\n", text[i]))
			wire_put_u8(out, '\\');
		wire_put_u8(out, text[i] == '\n' ? 'n' : (uint8_t)text[i]);
	}
	wire_put_u8(out, '"');
}

static void put_entry(struct wire_writer *out, const char *name, const char *value)
{
	const char *first_dot = strchr(name, '.');
	const char *last_dot = strrchr(name, '.');

	if (!first_dot)
		return;
	wire_print(out, "[%.*s%s", (int)(first_dot - name), name, last_dot > first_dot ? " " : "");
	if (last_dot > first_dot)
		put_quoted(out, first_dot + 1, (size_t)(last_dot - first_dot - 1));
	wire_print(out, "]\n\t%s%s", last_dot + 1, value ? " = " : "");
	if (value)
		put_quoted(out, value, strlen(value));
	wire_put_u8(out, '\n');
}

struct cleaning {
	struct wire_writer text;
	bool found_some;
};

static int take_entry(const git_config_entry *entry, void *self)
{
	struct cleaning *cleaning = self;
	scoped_free char *name = without_userinfo(entry->name);
	scoped_free char *value = entry->value ? without_userinfo(entry->value) : NULL;
	bool is_secret = entry->include_depth > 0;

	for (size_t i = 0; i < ARRAY_LENGTH(secret_keys); i++)
		is_secret |= fnmatch(secret_keys[i], entry->name, 0) == 0;
	if (entry->include_depth == 0 && fnmatch("include*.path", entry->name, 0) == 0 && value &&
	    !strchr(value, '\n'))
		wire_print(&cleaning->text, CI_INCLUDE_MARK "%s\n", value);
	if (!is_secret)
		put_entry(&cleaning->text, name, value);
	cleaning->found_some |= is_secret || !text_equal(name, entry->name) ||
				(value && !text_equal(value, entry->value));
	return 0;
}

int clean_config_print(const char *path)
{
	struct cleaning cleaning = {0};
	git_config *config = NULL;

	wire_print(&cleaning.text, "# cordon --ci has left out the credentials.\n");

	const bool failed = git_libgit2_init() < 0 || git_config_open_ondisk(&config, path) < 0 ||
			    git_config_foreach(config, take_entry, &cleaning) < 0 ||
			    cleaning.text.failed;

	if (!failed && cleaning.found_some)
		fwrite(cleaning.text.data, 1, cleaning.text.size, stdout);
	git_config_free(config);
	wire_writer_free(&cleaning.text);
	return failed;
}
