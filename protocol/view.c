#include "vfs/view_wire.h"

void view_encode(const struct view *view, struct wire_writer *out)
{
	wire_put_u32(out, (uint32_t)view->count);
	for (size_t i = 0; i < view->count; i++) {
		const struct view_part *part = &view->parts[i];

		wire_put_u8(out, (uint8_t)part->kind);
		wire_put_string(out, part->path);
		wire_put_string(out, part->kind == VIEW_LINK ? part->link : "");
		wire_put_string(out, part->kind == VIEW_HOME ? part->source : "");
		wire_put_bytes(out, part->kind == VIEW_FILE ? part->text : "",
			       part->kind == VIEW_FILE ? view_file_size(part) : 0);
		wire_put_u32(out, part->mode);
		wire_put_u8(out, part->read_only);
	}
	wire_put_u64(out, view->state.device);
	wire_put_u64(out, view->state.inode);
	wire_put_string(out, view->image ? view->image : "");
	wire_put_list(out, view->secret_names);
	wire_put_u8(out, view->shares_files);
	seals_encode(&view->seals, out);
}

void view_decode(struct wire_reader *in, struct view *view)
{
	struct view_part *parts = wire_get_array(in, sizeof(*parts), &view->count);

	view->parts = parts;
	for (size_t i = 0; i < view->count; i++) {
		parts[i].kind = wire_get_u8(in);
		parts[i].path = wire_get_string(in);
		parts[i].link = wire_get_string(in);
		parts[i].source = wire_get_string(in);
		parts[i].text = wire_get_bytes(in, &parts[i].size);
		if (parts[i].size == 0)
			parts[i].text = "";
		parts[i].mode = wire_get_u32(in) & 07777;
		parts[i].read_only = wire_get_u8(in);
		in->failed |= parts[i].kind >= VIEW_KINDS;
	}
	view->state.device = wire_get_u64(in);
	view->state.inode = wire_get_u64(in);
	view->image = wire_get_string(in);
	if (!view->image[0])
		view->image = NULL;
	view->secret_names = wire_get_list(in);
	view->shares_files = wire_get_u8(in);
	view->seals = (struct seals){0};
	seals_decode(in, &view->seals);
}
