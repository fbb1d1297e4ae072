#include "emulator/capture.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "arch/machine.h"
#include "protocol/trace_plan.h"

static char bytes[MOST_CAPTURED_BYTES];

static void put_memory(const struct caller *caller, struct guest_ptr from, size_t size,
		       struct wire_writer *out)
{
	size = MIN(size, sizeof(bytes));
	wire_put_bytes(out, bytes, caller_read(caller, bytes, from, size) < 0 ? 0 : size);
}

static void put_string(const struct caller *caller, struct guest_ptr from, size_t most,
		       struct wire_writer *out)
{
	size_t size = 0;

	/* No piece crosses into a page that the string may not reach. */
	while (size < most && !memchr(bytes, '\0', size)) {
		const struct guest_ptr next = {from.addr + size};
		const size_t piece =
			MIN(SMALLEST_PAGE_BYTES - next.addr % SMALLEST_PAGE_BYTES, most - size);

		if (caller_read(caller, bytes + size, next, piece) < 0) {
			size = 0;
			break;
		}
		size += piece;
	}
	wire_put_bytes(out, bytes, MIN(strnlen(bytes, size) + 1, size));
}

/* The strings of a list that NULL ends, or the buffers of `count` iovecs. */
static void put_list(const struct caller *caller, const struct capture_request *request,
		     struct guest_ptr list, bool is_vector, uint32_t count, struct wire_writer *out)
{
	scoped_writer items = {0};
	uint64_t item[2]; /* an address, and an iovec's length */
	const size_t step = is_vector ? sizeof(item) : sizeof(item[0]);

	for (size_t i = 0, room = 1; room > 0; i++, list.addr += step) {
		if (caller_read(caller, &item, list, step) < 0 ||
		    (is_vector ? i == count : !item[0]))
			break;
		room = i < request->list_items ? sizeof(bytes) - MIN(items.size, sizeof(bytes)) : 0;
		if (is_vector) {
			wire_put_u64(&items, item[1]);
			put_memory(caller, (struct guest_ptr){item[0]},
				   MIN(item[1], MIN(request->buffer_bytes, room)), &items);
		} else {
			put_string(caller, (struct guest_ptr){item[0]},
				   MIN(request->word_bytes, room), &items);
		}
	}
	wire_put_bytes(out, items.data ? items.data : (const uint8_t *)"", items.size);
}

void capture_argument(const struct caller *caller, const struct capture_request *request,
		      struct wire_writer *out)
{
	const struct guest_ptr pointer = {request->address};
	socklen_t length = 0;

	if (request->shape != SHAPE_RECEIVED_ADDRESS) {
		put_list(caller, request, pointer, request->shape == SHAPE_SENT_VECTOR,
			 (uint32_t)request->next, out);
		return;
	}
	caller_read(caller, &length, (struct guest_ptr){request->next}, sizeof(length));
	put_memory(caller, pointer, MIN(length, sizeof(struct sockaddr_storage)), out);
}
