#include "protocol/emulator.h"

#include "base/lock.h"
#include "base/scoped.h"

static struct lock asking = LOCK_INIT(LOCK_EMULATOR);
static struct host_fd helper = {-1};

int emulator_send(struct host_fd channel, struct emulator_frame frame, const void *data,
		  size_t size)
{
	scoped_writer message = {0};

	frame.size = (uint32_t)size;
	wire_put_raw(&message, &frame, sizeof(frame));
	wire_put_raw(&message, data, size);
	return message.failed ? -ENOMEM : host_fd_write_all(channel, message.data, message.size);
}

static bool receive_all(struct host_fd channel, void *to, size_t size)
{
	return size == 0 || recv(channel.raw, to, size, MSG_WAITALL) == (ssize_t)size;
}

int emulator_receive(struct host_fd channel, struct emulator_frame *frame, char **data)
{
	if (!receive_all(channel, frame, sizeof(*frame)) || frame->size > EMULATOR_MOST_BYTES)
		return -EIO;
	*data = malloc(frame->size + 1);
	return *data && receive_all(channel, *data, frame->size) ? 0 : -EIO;
}

void emulator_use(struct host_fd channel)
{
	helper = channel;
}

static int meet_need(const struct emulator_question *question, struct emulator_frame need,
		     const void *data)
{
	scoped_writer bytes = {0};
	const int64_t value =
		question->serve ? question->serve(question->self, need, data, &bytes) : -EINVAL;

	return emulator_send(helper, (struct emulator_frame){EMULATOR_ANSWER, .value = value},
			     bytes.data, bytes.size);
}

int64_t emulator_ask(struct emulator_question question, char **answer)
{
	scoped_lock(&asking);
	for (int err = emulator_send(helper, question.frame, question.data, question.size);
	     err == 0;) {
		scoped_free char *data = NULL;
		struct emulator_frame frame;

		if (emulator_receive(helper, &frame, &data) < 0 ||
		    (frame.kind == EMULATOR_ANSWER && answer && frame.value > frame.size))
			break;
		if (frame.kind == EMULATOR_ANSWER) {
			if (answer)
				*answer = move_pointer(&data);
			return frame.value;
		}
		err = meet_need(&question, frame, data);
	}
	shutdown(helper.raw, SHUT_RDWR); /* the start of the next frame could not be found */
	return -EIO;
}

int emulator_append(struct emulator_question question, struct wire_writer *out)
{
	scoped_free char *bytes = NULL;
	const int64_t size = emulator_ask(question, &bytes);

	wire_put_raw(out, bytes, size > 0 ? (size_t)size : 0);
	return size < 0 ? (int)size : 0;
}

void emulator_tell(struct emulator_question question, const struct passed_fds *files)
{
	scoped_lock(&asking);
	if (emulator_send(helper, question.frame, question.data, question.size) == 0 && files &&
	    seqpacket_send(helper, "", 1, files, 0) < 0)
		seqpacket_send(helper, "", 1, NULL, 0);
}
