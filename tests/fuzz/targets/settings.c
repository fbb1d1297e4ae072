/* A project's files, as the launcher reads them to decide what is withheld. */
#include <stdlib.h>

#include "policy/risk/git_config.h"
#include "policy/withhold/git_includes.h"
#include "policy/withhold/redact.h"
#include "policy/withhold/secret_content.h"
#include "tests/fuzz/target.h"

static bool is_subsequence(const struct wire_writer *part, const char *whole)
{
	size_t matched = 0;

	for (; *whole && matched < part->size; whole++)
		matched += part->data[matched] == (uint8_t)*whole;
	return matched == part->size;
}

/* Setting one of Git's keys, to any value, changes that key and no other. */
static void edit_as_git_config(const char *text)
{
	static const char key[] = "branch.a\"b.description";
	scoped_config_file before = {0};
	scoped_config_file after = {0};
	scoped_list changed = {0};
	scoped_list values = {0};

	if (!config_file_parse(text, strlen(text), &before) ||
	    !config_file_parse(text, strlen(text), &after) || !config_file_set(&after, key, text))
		return;
	config_file_values(&after, key, &values);
	REQUIRE(values.count == 1 && text_equal(values.items[0], text));
	if (config_files_compare(&before, &after, &changed))
		REQUIRE(changed.count == (size_t)text_list_has(&changed, key));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Not fuzz_text(): a key store is binary, and goes on after a NUL. */
	scoped_free char *text = must_have(calloc(1, size + 1));
	scoped_writer out = {0};

	memcpy(text, data, size);

	const bool is_altered = redact(text, &out);

	REQUIRE(is_subsequence(&out, text));
	REQUIRE(is_altered == (out.size < strlen(text)));
	content_has_private_key(text, size);
	content_has_known_credential(text);
	content_is_bare_key(text, size);
	edit_as_git_config(text);
	free(git_include_in(text, "/nowhere/config"));
	return 0;
}
