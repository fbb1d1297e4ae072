#include "protocol/git_request.h"

void git_request_encode(const struct git_request *request, struct wire_writer *out)
{
	wire_put_u8(out, request->kind);
	wire_put_string(out, request->path);
	wire_put_string(out, request->tree);
}
