#include "supervisor/observe/capture.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "supervisor/guest/memory.h"

static void put_memory(struct task *task, struct guest_ptr from, size_t size,
		       struct wire_writer *out)
{
	char bytes[PATH_MAX];

	size = MIN(size, sizeof(bytes));
	wire_put_bytes(out, bytes, guest_read(task, bytes, from, size) < 0 ? 0 : size);
}

static void put_string(struct task *task, struct guest_ptr from, size_t most,
		       struct wire_writer *out)
{
	char text[PATH_MAX];
	const int length = guest_copy_string(task, from, text, most);

	wire_put_bytes(out, text,
		       length >= 0		 ? (size_t)length + 1
		       : length == -ENAMETOOLONG ? most
						 : 0);
}

/* One word more than is shown tells that the list goes on. */
static void put_words(struct task *task, struct guest_ptr list, struct wire_writer *out)
{
	scoped_writer words = {0};
	struct guest_ptr word;

	for (int i = 0; i <= CAPTURED_WORDS; i++, list.addr += sizeof(word)) {
		if (guest_read(task, &word, list, sizeof(word)) < 0 || !word.addr)
			break;
		put_string(task, word, CAPTURED_WORD_BYTES, &words);
	}
	wire_put_bytes(out, words.data ? words.data : (const uint8_t *)"", words.size);
}

static size_t size_of(enum syscall_argument_shape shape, uint64_t next, uint64_t result)
{
	switch (shape) {
	case SHAPE_SENT:
		return MIN(next, CAPTURED_BYTES);
	case SHAPE_ADDRESS:
		return MIN((uint32_t)next, sizeof(struct sockaddr_storage));
	case SHAPE_TIME:
		return sizeof(struct timespec);
	case SHAPE_RECEIVED:
		return MIN(MIN(next, result), CAPTURED_BYTES);
	case SHAPE_RECEIVED_PATH:
		return result;
	case SHAPE_STATUS:
		return sizeof(struct stat);
	case SHAPE_FD_PAIR:
		return 2 * sizeof(int);
	default:
		return 0;
	}
}

void capture_arguments(struct task *task, const struct trace_record *record,
		       struct wire_writer *out)
{
	const bool is_known = record->number >= 0 && record->number < SYSCALL_LIMIT;
	const bool has_left = record->kind == RECORD_LEFT;

	for (int i = 0; i < 6; i++) {
		const struct syscall_argument *argument =
			is_known ? &syscall_arguments(&supervisor.calls->table[record->number])[i]
				 : NULL;
		const struct guest_ptr pointer = {record->arguments[i]};

		if (!argument || !argument->name[0] ||
		    shape_is_result(argument->shape) != has_left || record->result < 0)
			wire_put_bytes(out, "", 0);
		else if (argument->kind == ARGUMENT_PATH)
			put_string(task, pointer, PATH_MAX, out);
		else if (argument->shape == SHAPE_WORDS)
			put_words(task, pointer, out);
		else
			put_memory(task, pointer,
				   size_of(argument->shape, i < 5 ? record->arguments[i + 1] : 0,
					   (uint64_t)record->result),
				   out);
	}
}
