#include "protocol/stack_frames.h"

void stack_frames_begin(struct wire_writer *out)
{
	wire_put_u8(out, 0);
}

void stack_frames_put(struct wire_writer *out, const struct stack_frame *frame)
{
	wire_put_string(out, frame->module);
	wire_put_string(out, frame->function);
	wire_put_u64(out, frame->offset);
	wire_put_u64(out, frame->address);
}

bool stack_frames_open(struct wire_reader *in)
{
	wire_get_u8(in);
	return !in->failed;
}

bool stack_frames_next(struct wire_reader *in, struct stack_frame *out)
{
	out->module = wire_get_string(in);
	out->function = wire_get_string(in);
	out->offset = wire_get_u64(in);
	out->address = wire_get_u64(in);
	return !in->failed;
}
