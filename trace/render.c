#include "trace/render.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "arch/syscalls.h"
#include "base/results.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/masking/masking.h"
#include "policy/net/address.h"
#include "trace/constants.h"

enum {
	LARGEST_ERRNO = 4095
};

static const struct syscall_row *row_of(const struct trace_record *record)
{
	return record->number >= 0 && record->number < SYSCALL_LIMIT &&
			       syscall_table[record->number].name
		       ? &syscall_table[record->number]
		       : NULL;
}

static char *finish(struct wire_writer *out)
{
	wire_put_u8(out, 0);
	return must_have(out->failed ? NULL : move_pointer(&out->data));
}

char *render_name(const struct trace_record *record)
{
	if (record->number < 0)
		return text_copy("syscall_of_another_abi");
	return row_of(record) ? text_copy(row_of(record)->name)
			      : text_format("syscall_%#x", (unsigned)record->number);
}

int render_argument_count(const struct trace_record *record)
{
	const struct syscall_row *row = row_of(record);
	const int at = record->number == SYS_openat;
	int count = 0;

	/* The table does not describe what is never allowed. */
	if (!row || (row->verdict.action == SYSCALL_REFUSE && row->rule_count == 0))
		return 6;
	if (syscall_modern_form(record->number) == SYS_openat &&
	    !(record->arguments[1 + at] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))))
		return 2 + at;
	while (count < 6 && syscall_arguments(row)[count].name[0])
		count++;
	return count;
}

static void print_quoted(struct wire_writer *out, const uint8_t *bytes, size_t size)
{
	static const char special[] = "\"\\\n\r\t";

	wire_put_u8(out, '"');
	for (size_t i = 0; i < size; i++) {
		const char *found = bytes[i] ? strchr(special, bytes[i]) : NULL;
		const bool before_digit =
			i + 1 < size && bytes[i + 1] >= '0' && bytes[i + 1] <= '9';

		if (found)
			wire_print(out, "\\%c", "\"\\nrt"[found - special]);
		else if (bytes[i] < ' ' || bytes[i] > '~')
			wire_print(out, "\\%0*o", before_digit ? 3 : 1, bytes[i]);
		else
			wire_put_u8(out, bytes[i]);
	}
	wire_put_u8(out, '"');
}

static void print_start(struct wire_writer *out, struct wire_reader bytes, size_t shown,
			enum cut cut)
{
	scoped_writer masked = {0};

	mask_bytes(bytes.next, bytes.left, shown, cut, &masked);
	print_quoted(out, masked.data, masked.size);
}

static void print_bytes(struct wire_writer *out, const void *bytes, size_t size, enum cut cut)
{
	print_start(out, (struct wire_reader){bytes, size, false}, size, cut);
}

/* Any buffer may start or end in the middle of a value that is read or written in pieces. */
static void print_buffer(struct wire_writer *out, struct wire_reader start, size_t shown,
			 uint64_t length)
{
	print_start(out, start, shown, CUT_AT_BOTH_ENDS);
	wire_print(out, "%s", length > MIN(start.left, shown) ? "..." : "");
}

static void print_string(struct wire_writer *out, struct wire_reader text, size_t shown)
{
	const bool is_whole = text.left > 0 && text.next[text.left - 1] == 0;

	text.left -= is_whole;
	print_start(out, text, shown, is_whole ? CUT_NOWHERE : CUT_AT_END);
	wire_print(out, "%s", is_whole && text.left <= shown ? "" : "...");
}

static void print_list(struct wire_writer *out, const struct render_context *context,
		       struct wire_reader items, bool is_vector)
{
	wire_put_u8(out, '[');
	for (const char *comma = ""; items.left > 0 && !items.failed; comma = ", ") {
		const uint64_t length = is_vector ? wire_get_u64(&items) : 1;
		struct wire_reader item = {0};

		item.next = wire_get_bytes(&items, &item.left);
		wire_print(out, "%s", comma);
		if (items.failed || (item.left == 0 && length > 0)) {
			wire_print(out, "...");
		} else if (is_vector) {
			wire_print(out, "{iov_base=");
			print_buffer(out, item, context->buffer_bytes, length);
			wire_print(out, ", iov_len=%" PRIu64 "}", length);
		} else {
			print_string(out, item, context->word_bytes);
		}
	}
	wire_put_u8(out, ']');
}

/* Whatever an argument can point to, with zeros after what was captured. */
union pointee {
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_un local;
	struct stat status;
	struct timespec time;
	int pair[2];
	socklen_t length;
};

static void print_host_name(struct wire_writer *out, const struct host_names *names,
			    struct in6_addr address)
{
	const char *name = host_names_find(names, &address);

	if (!name)
		return;
	wire_print(out, " /* ");
	print_bytes(out, name, strlen(name), CUT_NOWHERE);
	wire_print(out, " */");
}

static void print_address(struct wire_writer *out, const struct host_names *names,
			  const union pointee *address, size_t size)
{
	const sa_family_t family = address->local.sun_family;
	const char *path = address->local.sun_path;
	const size_t room = MIN(size - MIN(size, sizeof(family)), sizeof(address->local.sun_path));
	const bool is_abstract = room > 0 && !path[0];
	char text[INET6_ADDRSTRLEN];

	wire_print(out, "{sa_family=");
	constants_print(out, SHAPE_FAMILY, family);
	if (family == AF_INET) {
		wire_print(out, ", sin_port=htons(%u), sin_addr=inet_addr(\"%s\")",
			   ntohs(address->ipv4.sin_port),
			   inet_ntop(family, &address->ipv4.sin_addr, text, sizeof(text)));
		print_host_name(out, names,
				net_address_of_ipv4(ntohl(address->ipv4.sin_addr.s_addr)));
	} else if (family == AF_INET6) {
		wire_print(out, ", sin6_port=htons(%u), sin6_addr=\"%s\"",
			   ntohs(address->ipv6.sin6_port),
			   inet_ntop(family, &address->ipv6.sin6_addr, text, sizeof(text)));
		print_host_name(out, names, address->ipv6.sin6_addr);
	} else if (family == AF_UNIX) {
		wire_print(out, ", sun_path=%s", is_abstract ? "@" : "");
		print_bytes(out, path + is_abstract, is_abstract ? room - 1 : strnlen(path, room),
			    CUT_NOWHERE);
	}
	wire_put_u8(out, '}');
}

static void print_status(struct wire_writer *out, const struct stat *status)
{
	static const char *const types[16] = {[1] = "FIFO", [2] = "CHR",  [4] = "DIR",	[6] = "BLK",
					      [8] = "REG",  [10] = "LNK", [12] = "SOCK"};
	const char *type = types[(status->st_mode & S_IFMT) >> 12];

	wire_print(out, "{st_mode=%s%s%s%#o, st_size=%jd, ...}",
		   type ? (S_ISFIFO(status->st_mode) ? "S_I" : "S_IF") : "", type ? type : "",
		   type ? "|" : "", status->st_mode & ALLPERMS, (intmax_t)status->st_size);
}

/* `length` is that of the whole buffer. */
static void print_memory(struct wire_writer *out, const struct render_context *context,
			 enum syscall_argument_shape shape, struct wire_reader memory,
			 uint64_t length)
{
	union pointee pointee = {.status = {0}};

	memcpy(&pointee, memory.next, MIN(memory.left, sizeof(pointee)));
	if (shape == SHAPE_SENT || shape == SHAPE_RECEIVED)
		print_buffer(out, memory, context->buffer_bytes, length);
	else if (shape == SHAPE_RECEIVED_PATH)
		print_bytes(out, memory.next, strnlen((const char *)memory.next, memory.left),
			    CUT_AT_END);
	else if (shape == SHAPE_WORDS || shape == SHAPE_SENT_VECTOR)
		print_list(out, context, memory, shape == SHAPE_SENT_VECTOR);
	else if (shape == SHAPE_ADDRESS || shape == SHAPE_RECEIVED_ADDRESS)
		print_address(out, &context->names, &pointee, memory.left);
	else if (shape == SHAPE_LENGTH)
		wire_print(out, "[%u]", pointee.length);
	else if (shape == SHAPE_STATUS)
		print_status(out, &pointee.status);
	else if (shape == SHAPE_TIME)
		wire_print(out, "{tv_sec=%jd, tv_nsec=%ld}", (intmax_t)pointee.time.tv_sec,
			   pointee.time.tv_nsec);
	else if (shape == SHAPE_FD_PAIR)
		wire_print(out, "[%d, %d]", pointee.pair[0], pointee.pair[1]);
	else
		print_string(out, memory, SIZE_MAX);
}

/* A rule for one command of fcntl, ioctl and their like is labelled with that command's name. */
static bool print_label(struct wire_writer *out, const struct trace_record *record, int index)
{
	const struct syscall_rule *rule = syscall_rule_for(record->number, record->arguments);
	const struct syscall_test *test = rule ? &rule->tests[rule->tests[1].mask != 0] : NULL;

	if (!test || test->argument != (unsigned)index || strchr(rule->label, ' '))
		return false;
	wire_print(out, "%s", rule->label);
	if ((uint32_t)record->arguments[index] != test->value)
		wire_print(out, "|%#" PRIx32, (uint32_t)(record->arguments[index] & ~test->mask));
	return true;
}

static void print_number(struct wire_writer *out, enum syscall_argument_kind kind, uint64_t value)
{
	if (kind == ARGUMENT_DIRFD && (int)value == AT_FDCWD)
		wire_print(out, "AT_FDCWD");
	else if (kind == ARGUMENT_POINTER || kind == ARGUMENT_PATH)
		value ? wire_print(out, "%#" PRIx64, value) : wire_print(out, "NULL");
	else if (kind == ARGUMENT_LONG)
		wire_print(out, "%" PRId64, (int64_t)value);
	else if (kind == ARGUMENT_FLAGS)
		wire_print(out, "%#" PRIx32, (uint32_t)value);
	else if (kind == ARGUMENT_MODE)
		wire_print(out, "%#03o", (unsigned)(uint16_t)value);
	else
		wire_print(out, "%d", (int)value);
}

char *render_argument(const struct render_context *context, const struct trace_record *entered,
		      int index, struct wire_reader memory, int64_t result)
{
	const struct syscall_argument *argument =
		row_of(entered) ? &syscall_arguments(row_of(entered))[index] : NULL;
	const uint64_t value = entered->arguments[index];
	const uint64_t next = index < 5 ? entered->arguments[index + 1] : 0;
	scoped_writer out = {0};

	if (!argument || !argument->name[0])
		wire_print(&out, "%#" PRIx64, value);
	else if (memory.left > 0)
		print_memory(&out, context, argument->shape, memory,
			     argument->shape == SHAPE_SENT ? next : (uint64_t)result);
	else if (value && ((argument->shape == SHAPE_SENT && next == 0) ||
			   (argument->shape == SHAPE_RECEIVED && result == 0)))
		wire_print(&out, "\"\"");
	else if (!constants_print(&out, argument->shape, value) &&
		 !print_label(&out, entered, index))
		print_number(&out, argument->kind, value);
	return finish(&out);
}

const char *render_error_name(int64_t result)
{
	if (result >= 0 || result < -LARGEST_ERRNO)
		return NULL;
	if (result_is_restart(result))
		return "ERESTARTSYS";
	return strerrorname_np((int)-result) ? strerrorname_np((int)-result) : "EUNKNOWN";
}

char *render_result(const struct trace_record *left)
{
	const char *error = render_error_name(left->result);
	const bool is_address = left->number == SYS_mmap || left->number == SYS_mremap ||
				left->number == SYS_brk || left->number == SYS_shmat;

	if (result_is_restart(left->result))
		return text_format("? %s (interrupted by a signal)", error);
	if (error)
		return text_format("-1 %s (%s)", error, strerror((int)-left->result));
	return is_address ? text_format("%#" PRIx64, (uint64_t)left->result)
			  : text_format("%" PRId64, left->result);
}

char *render_signal(int signal)
{
	scoped_writer out = {0};

	constants_print_signal(&out, signal);
	return finish(&out);
}
