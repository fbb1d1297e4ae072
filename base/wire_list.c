/* The part of wire.h for lists, which the supervisor does not link. */
#include <stdlib.h>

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

void *wire_get_array(struct wire_reader *in, size_t element_size, size_t *count)
{
	size_t stated = wire_get_u32(in);
	void *array = stated <= in->left ? calloc(stated + 1, element_size) : NULL;

	in->failed |= !array;
	*count = array ? stated : 0;
	return array;
}

char *const *wire_get_list(struct wire_reader *in)
{
	size_t count;
	const char **list = wire_get_array(in, sizeof(char *), &count);

	for (size_t i = 0; i < count; i++)
		list[i] = wire_get_string(in);
	return (char *const *)list;
}
