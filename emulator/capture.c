#include "emulator/capture.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "arch/machine.h"
#include "protocol/trace_plan.h"
#include "syscalls/table/table.h"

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
		const size_t piece = MIN(PAGE_BYTES - next.addr % PAGE_BYTES, most - size);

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

static size_t size_of(const struct caller *caller, const struct capture_request *request,
		      enum syscall_argument_shape shape, uint64_t next, uint64_t result)
{
	socklen_t length = 0;

	switch (shape) {
	case SHAPE_SENT:
		return MIN(next, request->buffer_bytes);
	case SHAPE_ADDRESS:
		return MIN((uint32_t)next, sizeof(struct sockaddr_storage));
	case SHAPE_TIME:
		return sizeof(struct timespec);
	case SHAPE_RECEIVED:
		return MIN(MIN(next, result), request->buffer_bytes);
	case SHAPE_RECEIVED_PATH:
		return result;
	case SHAPE_RECEIVED_ADDRESS:
		caller_read(caller, &length, (struct guest_ptr){next}, sizeof(length));
		return MIN(length, sizeof(struct sockaddr_storage));
	case SHAPE_LENGTH:
		return sizeof(length);
	case SHAPE_STATUS:
		return sizeof(struct stat);
	case SHAPE_FD_PAIR:
		return 2 * sizeof(int);
	default:
		return 0;
	}
}

void capture_arguments(const struct caller *caller, const struct capture_request *request,
		       struct wire_writer *out)
{
	const struct trace_record *record = &request->record;
	const bool is_known = record->number >= 0 && record->number < SYSCALL_LIMIT;
	const bool has_left = record->kind == RECORD_LEFT;

	for (int i = 0; i < 6; i++) {
		const struct syscall_argument *argument =
			is_known ? &syscall_arguments(&syscall_table[record->number])[i] : NULL;
		const struct guest_ptr pointer = {record->arguments[i]};
		const uint64_t next = i < 5 ? record->arguments[i + 1] : 0;

		if (!argument || !argument->name[0] ||
		    shape_is_result(argument->shape) != has_left || record->result < 0)
			wire_put_bytes(out, "", 0);
		else if (argument->kind == ARGUMENT_PATH)
			put_string(caller, pointer, PATH_MAX, out);
		else if (argument->shape == SHAPE_WORDS)
			put_list(caller, request, pointer, false, 0, out);
		else if (argument->shape == SHAPE_SENT_VECTOR)
			put_list(caller, request, pointer, true, (uint32_t)next, out);
		else
			put_memory(caller, pointer,
				   size_of(caller, request, argument->shape, next,
					   (uint64_t)record->result),
				   out);
	}
}
