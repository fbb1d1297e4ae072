#include "emulator/caller/caller.h"

#include <string.h>

#include "base/scoped.h"

int64_t caller_need(const struct caller *caller, struct emulator_frame need, const void *data,
		    size_t size, struct wire_writer *answer)
{
	scoped_free char *bytes = NULL;
	struct emulator_frame frame;

	if (emulator_send(caller->channel, need, data, size) < 0 ||
	    emulator_receive(caller->channel, &frame, &bytes) < 0)
		return -EIO;
	if (answer)
		wire_put_raw(answer, bytes, frame.size);
	return frame.value;
}

int caller_read(const struct caller *caller, void *to, struct guest_ptr from, size_t size)
{
	if (size == 0)
		return 0;

	scoped_writer bytes = {0};
	const int64_t err = caller_need(
		caller,
		(struct emulator_frame){NEED_READ, .value = (int64_t)size, .place = from.addr}, "",
		0, &bytes);

	if (err < 0 || bytes.size != size)
		return err < 0 ? (int)err : -ENOMEM;
	memcpy(to, bytes.data, size);
	return 0;
}

int caller_write(const struct caller *caller, struct guest_ptr to, const void *from, size_t size)
{
	return (int)caller_need(caller, (struct emulator_frame){NEED_WRITE, .place = to.addr}, from,
				size, NULL);
}

int caller_write_optional(const struct caller *caller, struct guest_ptr to, const void *from,
			  size_t size)
{
	return to.addr ? caller_write(caller, to, from, size) : 0;
}

char *caller_text(const struct caller *caller, enum emulator_kind kind)
{
	scoped_writer text = {0};
	const int64_t err =
		caller_need(caller, (struct emulator_frame){.kind = kind}, "", 0, &text);

	wire_put_u8(&text, '\0');
	return err < 0 || text.failed ? NULL : (char *)move_pointer(&text.data);
}
