#include "trace/frames.h"

#include <inttypes.h>

#include "cli/json.h"

json_t *frames_as_json(struct wire_reader answer)
{
	wire_get_u8(&answer);

	json_t *frames = answer.failed ? NULL : json_array();

	while (answer.left > 0 && !answer.failed) {
		const char *module = wire_get_string(&answer);
		const char *function = wire_get_string(&answer);
		const uint64_t offset = wire_get_u64(&answer);
		const uint64_t address = wire_get_u64(&answer);

		if (!answer.failed)
			json_array_append_new(
				frames, json_pack("{s:o, s:o, s:o, s:o}", "module",
						  json_of_text(*module ? module : NULL), "function",
						  json_of_text(*function ? function : NULL),
						  "offset", json_sprintf("0x%" PRIx64, offset),
						  "address", json_sprintf("0x%" PRIx64, address)));
	}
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
