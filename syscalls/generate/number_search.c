#include "syscalls/generate/number_search.h"

#include <string.h>

/* Steps are written from the last to the first, so that each jump's target is known. */
struct writer {
	struct sock_filter *end;
	size_t length; /* a step's place is the length once it has been written */
};

static size_t prepend(struct writer *writer, struct sock_filter step)
{
	*(writer->end - ++writer->length) = step;
	return writer->length;
}

static size_t prepend_return(struct writer *writer, uint32_t action)
{
	for (size_t back = 0; back < writer->length && back < UINT8_MAX / 2; back++) {
		const struct sock_filter *step = writer->end - (writer->length - back);

		if (step->code == (BPF_RET | BPF_K) && step->k == action)
			return writer->length - back;
	}
	return prepend(writer, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}

/* A test can jump only so far, and the other one of its two may yet need a step between. */
static size_t bring_near(struct writer *writer, size_t place)
{
	const uint32_t distance = (uint32_t)(writer->length - place);

	return distance < UINT8_MAX
		       ? place
		       : prepend(writer, (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, distance));
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the ranges */
static size_t prepend_search(struct writer *writer, const struct number_range ranges[],
			     size_t count)
{
	if (count == 1)
		return prepend_return(writer, ranges[0].action);

	const size_t lower = count / 2;
	size_t above = prepend_search(writer, ranges + lower, count - lower);
	size_t below = prepend_search(writer, ranges, lower);

	above = bring_near(writer, above);
	below = bring_near(writer, below);
	return prepend(writer,
		       (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, ranges[lower].first,
						    (uint8_t)(writer->length - above),
						    (uint8_t)(writer->length - below)));
}

size_t number_search_write(const struct number_range ranges[], size_t count,
			   struct sock_filter out[])
{
	struct writer writer = {.end = out + 4 * count};

	prepend_search(&writer, ranges, count);
	memmove(out, writer.end - writer.length, writer.length * sizeof(*out));
	return writer.length;
}
