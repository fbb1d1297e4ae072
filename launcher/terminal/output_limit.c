#include "launcher/terminal/output_limit.h"

#include <sys/param.h>

size_t output_limit_take(struct output_limit *output_limit, size_t size)
{
	if (!output_limit || output_limit->limit == 0)
		return size;

	const size_t granted = MIN(size, output_limit->limit - output_limit->used);

	output_limit->used += granted;
	output_limit->exceeded |= granted < size;
	return granted;
}
