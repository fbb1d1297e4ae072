#include "protocol/verdict_answers.h"

#include "base/scoped.h"
#include "base/seqpacket.h"
#include "base/text.h"

int verdict_send(struct host_fd channel, struct verdict_answer answer,
		 const struct wire_writer *copy)
{
	scoped_passed_fds sent = {0};

	if (answer.verdict != VERDICT_SHOWN && answer.verdict != VERDICT_DENIED) {
		answer.size = copy->size;
		answer.hash = hash_bytes(copy->data, copy->size, 0);
		if (!copy->failed &&
		    host_fd_sealed("cordon-copy", 0, copy->data, copy->size, &sent.items[0]) == 0)
			sent.count = 1;
		else
			answer = (struct verdict_answer){.verdict = VERDICT_DENIED};
	}
	return seqpacket_send(channel, &answer, sizeof(answer), &sent, 0);
}

int verdict_send_aliases(struct host_fd channel, enum links_extent extent,
			 const struct file_id *aliases, size_t count)
{
	const size_t size = offsetof(struct links_answer, aliases) + count * sizeof(*aliases);
	scoped_free struct links_answer *answer = must_have(malloc(sizeof(*answer)));

	answer->extent = extent;
	answer->count = (uint32_t)count;
	for (size_t i = 0; i < count; i++)
		answer->aliases[i] = aliases[i];
	return seqpacket_send(channel, answer, size, NULL, 0);
}
