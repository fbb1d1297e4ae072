#include "trace/frames.h"

#include <inttypes.h>

#include "cli/json.h"
#include "protocol/stack_frames.h"

static json_t *json_of_frame(const struct stack_frame *frame)
{
	return json_pack("{s:o, s:o, s:o, s:o}", "module",
			 json_of_text(*frame->module ? frame->module : NULL), "function",
			 json_of_text(*frame->function ? frame->function : NULL), "offset",
			 json_sprintf("0x%" PRIx64, frame->offset), "address",
			 json_sprintf("0x%" PRIx64, frame->address));
}

json_t *frames_as_json(struct wire_reader answer)
{
	if (!stack_frames_open(&answer))
		return NULL;

	json_t *frames = json_array();

	for (struct stack_frame frame; stack_frames_next(&answer, &frame);)
		json_array_append_new(frames, json_of_frame(&frame));
	return frames;
}

static const char *text_at(const json_t *frame, const char *key)
{
	const char *text = json_string_value(json_object_get(frame, key));

	return text ? text : "";
}

void frames_as_lines(const json_t *frames, struct text_list *lines)
{
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *frame = json_array_get(frames, i);
		const bool is_named = *text_at(frame, "function");

		text_list_add(lines, text_format(" > %s(%s%s%s) [%s]", text_at(frame, "module"),
						 text_at(frame, "function"), is_named ? "+" : "",
						 is_named ? text_at(frame, "offset") : "",
						 text_at(frame, "address")));
	}
}
