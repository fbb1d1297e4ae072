#include "protocol/detach.h"

#include <string.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "base/text.h"

int detach_send_name(struct host_fd channel, const char *name)
{
	return seqpacket_send(channel, name, strlen(name), NULL, 0);
}

char *detach_receive_name(struct host_fd channel)
{
	char name[256] = "";

	return TEMP_FAILURE_RETRY(read(channel.raw, name, sizeof(name) - 1)) > 0 ? text_copy(name)
										 : NULL;
}
