/* A policy file, in YAML or JSON: its reader, the parsers of its values, and its writer. */
#include "policy/tool/write.h"
#include "tests/fuzz/policy_text.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_policy policy = {0};
	scoped_policy again = {0};
	scoped_writer first = {0};
	scoped_writer second = {0};
	struct problem problem = {0};

	if (policy_text_read(data, size, &policy, &problem) < 0)
		return 0;

	const int err = policy_check(&policy, &problem);

	REQUIRE((err < 0) == (problem.text[0] != '\0'));
	if (err < 0)
		return 0;
	REQUIRE(write_policy(&policy, NULL, NULL, &first, &problem) == 0);
	REQUIRE(policy_text_read(first.data, first.size, &again, &problem) == 0);
	REQUIRE(write_policy(&again, NULL, NULL, &second, &problem) == 0);
	REQUIRE(first.size == second.size &&
		(first.size == 0 || memcmp(first.data, second.data, first.size) == 0));
	return 0;
}
