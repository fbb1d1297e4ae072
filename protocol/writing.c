#include "protocol/writing.h"

#include <sys/socket.h>
#include <unistd.h>

static int send_all(struct host_fd socket, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t sent = TEMP_FAILURE_RETRY(
			send(socket.raw, bytes + done, size - done, MSG_NOSIGNAL));

		if (sent < 0)
			return -EPIPE;
		done += (size_t)sent;
	}
	return 0;
}

static int receive_all(struct host_fd socket, uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got = TEMP_FAILURE_RETRY(read(socket.raw, bytes + done, size - done));

		if (got <= 0)
			return -EPIPE;
		done += (size_t)got;
	}
	return 0;
}

int writing_send(struct host_fd socket, const struct wire_writer *message)
{
	scoped_writer whole = {0};

	wire_put_u64(&whole, message->size);
	wire_put_raw(&whole, message->data, message->size);
	return message->failed || whole.failed ? -ENOMEM : send_all(socket, whole.data, whole.size);
}

int writing_receive(struct host_fd socket, struct wire_writer *out)
{
	uint8_t head[sizeof(uint64_t)];
	const int err = receive_all(socket, head, sizeof(head));

	if (err < 0)
		return err;

	const uint64_t size = wire_get_u64(&(struct wire_reader){head, sizeof(head), false});
	uint8_t *bytes = size > 0 && size <= PLAN_BYTES ? wire_reserve(out, size) : NULL;

	return bytes ? receive_all(socket, bytes, size) : -EMSGSIZE;
}

void write_site_encode(const struct write_site *site, struct wire_writer *out)
{
	wire_put_u8(out, (uint8_t)site->access);
	wire_put_string(out, site->sandbox_name);
	wire_put_string(out, site->sandbox_path);
	wire_put_string(out, site->state_path);
	wire_put_optional(out, site->target);
	wire_put_optional(out, site->repository);
}

void write_site_decode(struct wire_reader *in, struct write_site *out)
{
	out->access = wire_get_u8(in);
	out->sandbox_name = text_copy(wire_get_string(in));
	out->sandbox_path = text_copy(wire_get_string(in));
	out->state_path = text_copy(wire_get_string(in));
	out->target = wire_get_optional(in);
	out->repository = wire_get_optional(in);
}

void write_site_free(struct write_site *site)
{
	free(site->sandbox_name);
	free(site->sandbox_path);
	free(site->state_path);
	free(site->target);
	free(site->repository);
}

void write_grant_encode(const struct write_grant *grant, struct wire_writer *out)
{
	wire_put_optional(out, grant->workspace);
	wire_put_u8(out, grant->tries);
	wire_put_u8(out, grant->applies);
	wire_put_u8(out, grant->includes_ignored);
	wire_put_u8(out, grant->takes_dependencies);
	wire_put_list(out, grant->allowed.items);
	wire_put_optional(out, grant->risk_top);
	wire_put_optional(out, grant->destination);
	wire_put_optional(out, grant->undoes);
}

void write_grant_decode(struct wire_reader *in, struct write_grant *out)
{
	out->workspace = wire_get_optional(in);
	out->tries = wire_get_u8(in);
	out->applies = wire_get_u8(in);
	out->includes_ignored = wire_get_u8(in);
	out->takes_dependencies = wire_get_u8(in);
	wire_get_texts(in, &out->allowed);
	out->risk_top = wire_get_optional(in);
	out->destination = wire_get_optional(in);
	out->undoes = wire_get_optional(in);
}

void write_grant_free(struct write_grant *grant)
{
	free(grant->workspace);
	text_list_free(&grant->allowed);
	free(grant->risk_top);
	free(grant->destination);
	free(grant->undoes);
}
