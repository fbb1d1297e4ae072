/* A project's files, as the launcher reads them to decide what is withheld. */
#include <stdlib.h>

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
	free(git_include_in(text, "/nowhere/config"));
	return 0;
}
