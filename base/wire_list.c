/* The sending half of a list, which the supervisor does not link. */
#include "base/wire.h"

void wire_put_list(struct wire_writer *out, char *const *list)
{
	uint32_t count = 0;

	while (list && list[count])
		count++;
	wire_put_u32(out, count);
	for (uint32_t i = 0; i < count; i++)
		wire_put_string(out, list[i]);
}
