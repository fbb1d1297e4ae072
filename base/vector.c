#include "base/vector.h"

#include <string.h>

enum {
	FIRST_CAPACITY = 16
};

bool vector_grow(void *items, size_t *capacity, size_t item_size)
{
	const size_t wanted = *capacity ? 2 * *capacity : FIRST_CAPACITY;
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, wanted, item_size);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*capacity = wanted;
	return true;
}
