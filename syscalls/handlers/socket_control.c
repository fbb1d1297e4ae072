#include "syscalls/handlers/socket_control.h"

#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"

/* The default of net.core.optmem_max, which bounds them on Linux. */
enum {
	CONTROL_LIMIT = 128 << 10
};

/* Takes the next control message off `rest`. Returns 1, 0 at the end, or -EINVAL. */
static int next_control(struct wire_reader *rest, struct cmsghdr *header, struct wire_reader *data)
{
	const void *start = wire_get_raw(rest, sizeof(*header));

	if (!start)
		return 0;
	memcpy(header, start, sizeof(*header));
	if (header->cmsg_len < sizeof(*header) || header->cmsg_len - sizeof(*header) > rest->left)
		return -EINVAL;
	*data = (struct wire_reader){rest->next, header->cmsg_len - sizeof(*header), false};
	wire_get_raw(rest, CMSG_ALIGN(data->left));
	return 1;
}

static int read_mark(const struct cmsghdr *header, struct wire_reader data, struct net_marks *out)
{
	const bool is_v6 = header->cmsg_level == SOL_IPV6;
	const bool is_hops = header->cmsg_type == (is_v6 ? IPV6_HOPLIMIT : IP_TTL);
	const bool is_byte = !is_v6 && !is_hops && data.left == 1;
	const int value = is_byte ? wire_get_u8(&data) : (int)wire_get_u32(&data);

	if (!is_hops && header->cmsg_type != (is_v6 ? IPV6_TCLASS : IP_TOS))
		return 0;
	*(is_hops ? &out->hops : &out->traffic_class) = value < 0 ? 0 : value ?: EXPLICIT_ZERO;
	return data.failed || data.left > 0 || value < -1 || value > UINT8_MAX ? -EINVAL : 0;
}

int message_read_control(struct task *task, const struct guest_message *message,
			 struct net_outgoing *out)
{
	size_t size = message->header.msg_controllen;

	if (size == 0)
		return 0;

	scoped_free uint8_t *control = size <= CONTROL_LIMIT ? malloc(size) : NULL;
	struct wire_reader rest = {control, size, false};
	struct wire_reader data;
	struct cmsghdr header;
	size_t count = 0;
	int err =
		control ? guest_read(task, control, guest_ptr_of(message->header.msg_control), size)
			: -ENOBUFS;

	while (err >= 0 && (err = next_control(&rest, &header, &data)) > 0) {
		if (header.cmsg_level == SOL_IP || header.cmsg_level == SOL_IPV6)
			err = read_mark(&header, data, &out->marks);
		if (header.cmsg_level != SOL_SOCKET || header.cmsg_type != SCM_RIGHTS)
			continue;
		for (; data.left >= sizeof(int); count++) {
			if (count == MOST_PASSED_FDS)
				return -EINVAL;
			net_note_passing(net_caller_of(task), (int)wire_get_u32(&data));
		}
	}
	out->has_rights = count > 0;
	return err;
}

/* Appends the numbers of as many descriptors as the guest has room for. */
static void add_rights(struct task *task, struct net_incoming *from, size_t room,
		       struct wire_writer *out)
{
	int numbers[MOST_PASSED_FDS];
	size_t count = 0;

	for (;
	     count < from->rights->count && out->size + CMSG_LEN((count + 1) * sizeof(int)) <= room;
	     count++) {
		numbers[count] = guest_add_fd(task, from->rights->items[count],
					      from->flags & MSG_CMSG_CLOEXEC);
		if (numbers[count] < 0)
			break;
	}
	from->control.is_cut |= count < from->rights->count;
	if (count == 0)
		return;
	wire_put_raw(out, &(struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS},
		     sizeof(struct cmsghdr));
	wire_put_raw(out, numbers, count * sizeof(int));
	wire_reserve(out, MIN(CMSG_ALIGN(out->size), room) - out->size);
}

int message_write_control(struct task *task, const struct guest_message *message,
			  struct net_incoming *received, bool data_is_cut)
{
	const struct msghdr *header = &message->header;
	scoped_writer control = {0};

	wire_put_raw(&control, received->control.bytes, received->control.size);
	add_rights(task, received, header->msg_control ? header->msg_controllen : 0, &control);

	const int flags = (received->control.is_cut ? MSG_CTRUNC : 0) |
			  (data_is_cut ? MSG_TRUNC : 0) |
			  (received->flags & (MSG_CMSG_CLOEXEC | MSG_ERRQUEUE));
	int err = guest_write(task, guest_ptr_of(header->msg_control), control.data, control.size);

	if (err == 0 && control.size != header->msg_controllen)
		err = guest_write(task, MESSAGE_FIELD(message, msg_controllen), &control.size,
				  sizeof(control.size));
	return err ?: guest_write(task, MESSAGE_FIELD(message, msg_flags), &flags, sizeof(flags));
}
