#include "protocol/git_request.h"

void git_request_encode(const struct git_request *request, struct wire_writer *out)
{
	wire_put_u8(out, request->kind);
	wire_put_string(out, request->path);
	wire_put_string(out, request->tree);
}

struct git_request git_request_decode(struct wire_reader *in)
{
	struct git_request request = {.kind = wire_get_u8(in)};

	request.path = wire_get_string(in);
	request.tree = wire_get_string(in);
	return request;
}
