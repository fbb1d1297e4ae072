#include "tests/fuzz/policy_text.h"

#include "policy/tool/read.h"
#include "protocol/policy_values.h"
#include "tests/fuzz/target.h"

static int apply_value(struct policy_value value, struct policy *out, struct problem *problem)
{
	const struct setting *setting = setting_find(policy_settings, value.key);

	REQUIRE(setting);
	if (setting->kind == SETTING_FLAG && !text_equal(value.text, "true"))
		return 0;
	return setting_apply(setting, out, setting->kind == SETTING_FLAG ? NULL : value.text,
			     problem);
}

int policy_text_read(const void *bytes, size_t size, struct policy *out, struct problem *problem)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *path = fuzz_file(bytes, size, &file);
	scoped_writer values = {0};
	int err = read_policy_file(path, "/home/nobody", &values, problem);

	for (struct wire_reader in = {values.data, values.size, false}; err == 0 && in.left > 0;)
		err = apply_value(policy_value_get(&in), out, problem);
	REQUIRE((err < 0) == (problem->text[0] != '\0'));
	return err;
}
