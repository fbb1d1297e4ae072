/* A project's .env, as the launcher masks it. */
#include "policy/withhold/dotenv.h"

#include "policy/withhold/dotenv_values.h"
#include "tests/fuzz/target.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

static char *masked(const char *content, size_t size, size_t *doubt)
{
	scoped_writer out = {0};

	*doubt = dotenv_mask(content, size, &out);
	wire_put_u8(&out, 0);
	REQUIRE(!out.failed);
	return text_copy((const char *)out.data);
}

/* Whether the name starts a line of the input, or follows a blank or a byte order mark. */
static bool is_in_input(const char *name, const char *text)
{
	for (const char *at = text; (at = strstr(at, name)); at++)
		if (at == text || strchr("\n \t\xbf", at[-1]))
			return true;
	return false;
}

static void check_line(char *line, const char *text)
{
	char *value = text_starts(line, "export ") ? line + strlen("export ") : line;
	const char *name = strsep(&value, "=");
	scoped_free char *harmless = dotenv_harmless_value(name);

	REQUIRE(value && *name && !name[strspn(name, NAME_CHARACTERS)] && is_in_input(name, text));
	REQUIRE(!*value || (harmless && text_equal(value, harmless)));
}

/* As a value in quotes that it cannot close, no part of the input may show. */
static void hide_in_value(const char *text)
{
	scoped_free char *file = text_format("A='%s'\n", text);
	size_t doubt;
	scoped_free char *result = strchr(text, '\'') ? NULL : masked(file, strlen(file), &doubt);

	REQUIRE(!result || !*result || text_equal(result, *text ? "A=" DOTENV_MASK "\n" : "A=\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free char *text = fuzz_text(data, size);
	size_t doubt;
	scoped_free char *result = masked((const char *)data, size, &doubt);

	free(masked(result, strlen(result), &doubt));
	REQUIRE(doubt == 0);
	for (char *rest = result, *line; *(line = strsep(&rest, "\n"));)
		check_line(line, text);
	hide_in_value(text);
	return 0;
}
