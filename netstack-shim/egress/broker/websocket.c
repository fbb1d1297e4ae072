#include "netstack-shim/egress/broker/websocket.h"

#include <string.h>

enum {
	/* In a frame's first byte. */
	FINAL = 0x80,
	RESERVED = 0x70,
	OPCODE = 0x0f,
	CONTROL = 0x08,
	/* In its second. */
	SCRAMBLED = 0x80,
	LENGTH_IN_TWO = 126,
	LENGTH_IN_EIGHT = 127,
};

static size_t length_bytes(uint8_t second)
{
	return second == LENGTH_IN_EIGHT ? 8 : second == LENGTH_IN_TWO ? 2 : 0;
}

static bool has_head(const struct websocket *socket)
{
	return socket->head_size >= 2 && socket->head_size == 2 + length_bytes(socket->head[1]);
}

static bool begin_frame(struct websocket *socket)
{
	const uint8_t *head = socket->head;
	const uint8_t opcode = head[0] & OPCODE;

	socket->left = socket->head_size == 2 ? head[1] : 0;
	for (size_t i = 2; i < socket->head_size; i++)
		socket->left = socket->left << 8 | head[i];
	if ((head[0] & RESERVED) || (head[1] & SCRAMBLED))
		return false;
	if (opcode & CONTROL)
		return (head[0] & FINAL) && socket->left <= WEBSOCKET_LONGEST_CONTROL;
	if (socket->in_message != (opcode == 0))
		return false;
	if (opcode)
		socket->opcode = opcode;
	socket->in_message = !(head[0] & FINAL);
	return true;
}

static void put_head(struct evbuffer *out, uint8_t first, uint64_t length)
{
	uint8_t head[WEBSOCKET_LONGEST_HEAD] = {first, (uint8_t)length};

	if (length >= LENGTH_IN_TWO)
		head[1] = length > UINT16_MAX ? LENGTH_IN_EIGHT : LENGTH_IN_TWO;

	const size_t size = 2 + length_bytes(head[1]);

	for (size_t i = size; i > 2; i--, length >>= 8)
		head[i - 1] = (uint8_t)length;
	evbuffer_add(out, head, size);
}

static void pass_control(struct websocket *socket, const struct mask *mask, struct span piece,
			 struct evbuffer *out)
{
	memcpy(socket->control + socket->control_size, piece.bytes, piece.size);
	socket->control_size += piece.size;
	if (socket->left > 0)
		return;
	mask_whole(mask, socket->control, socket->control_size);
	put_head(out, socket->head[0], socket->control_size);
	evbuffer_add(out, socket->control, socket->control_size);
	socket->control_size = 0;
}

static void pass_data(struct websocket *socket, struct mask *mask, struct span piece,
		      struct evbuffer *out)
{
	const bool is_last = socket->left == 0 && !socket->in_message;
	struct evbuffer *payload = must_have(evbuffer_new());

	mask_stream(mask, piece, is_last, payload);

	const size_t size = evbuffer_get_length(payload);

	if (is_last || size > 0) {
		put_head(out, socket->opcode | (is_last ? FINAL : 0), size);
		evbuffer_add(out, evbuffer_pullup(payload, -1), size);
		socket->opcode = 0;
	}
	evbuffer_free(payload);
}

bool websocket_pass(struct websocket *socket, struct mask *mask, struct span input,
		    struct evbuffer *out)
{
	while (input.size > 0) {
		if (!has_head(socket)) {
			socket->head[socket->head_size++] = *span_take(&input, 1).bytes;
			if (!has_head(socket))
				continue;
			if (!begin_frame(socket))
				return false;
		}

		const struct span piece = span_take(&input, socket->left);

		socket->left -= piece.size;
		if (socket->head[0] & CONTROL)
			pass_control(socket, mask, piece, out);
		else
			pass_data(socket, mask, piece, out);
		if (socket->left == 0)
			socket->head_size = 0;
	}
	return true;
}
