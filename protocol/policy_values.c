#include "protocol/policy_values.h"

void policy_value_put(struct wire_writer *out, const struct policy_value *value)
{
	wire_put_string(out, value->place);
	wire_put_string(out, value->key);
	wire_put_string(out, value->text);
}

struct policy_value policy_value_get(struct wire_reader *in)
{
	struct policy_value value = {.place = wire_get_string(in)};

	value.key = wire_get_string(in);
	value.text = wire_get_string(in);
	return value;
}
