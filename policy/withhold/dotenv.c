#include "policy/withhold/dotenv.h"

#include "base/scoped.h"
#include "policy/withhold/dotenv_parse.h"
#include "policy/withhold/dotenv_values.h"

enum dotenv_mode dotenv_mode_of(const char *value)
{
	if (!value || text_equal(value, "deny"))
		return DOTENV_DENY;
	if (text_equal(value, "empty"))
		return DOTENV_EMPTY;
	return text_equal(value, "masked") ? DOTENV_MASKED : DOTENV_FILE;
}

/* It has no comments and no quotes, which `export $(cat .env)` and Docker could not take. */
static void put_masked(void *out, const struct dotenv_variable *variable)
{
	scoped_free char *value =
		variable->is_empty ? text_copy("") : dotenv_harmless_value(variable->name);

	if (value)
		wire_print(out, "%s%s=%s\n", variable->is_exported ? "export " : "", variable->name,
			   value);
}

size_t dotenv_mask(const char *content, size_t size, struct wire_writer *out)
{
	return size > DOTENV_MOST_BYTES ? 1 : dotenv_parse(content, size, put_masked, out);
}

void dotenv_stand_in(const struct dotenv *dotenv, const char *content, size_t size,
		     struct wire_writer *out)
{
	if (dotenv->mode == DOTENV_MASKED)
		dotenv_mask(content, size, out);
	else if (dotenv->size > 0)
		wire_put_raw(out, dotenv->content, dotenv->size);
}
