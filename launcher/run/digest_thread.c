#include "launcher/run/digest_thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/seqpacket.h"
#include "base/text.h"
#include "launcher/run/kept_programs.h"
#include "protocol/digests.h"

/* The thread's own, since it may outlive whoever started it. */
struct service {
	struct host_fd channel;
	size_t rule_count;
	struct exec_rule rules[];
};

/* Zeros stay holes, so that a sparse file takes no memory. */
static int copy_content(struct host_fd from, struct host_fd to, off_t size)
{
	char piece[65536];

	if (ftruncate(to.raw, size) < 0)
		return last_error();
	for (off_t done = 0; done < size;) {
		const long got = checked(
			pread(from.raw, piece, MIN(sizeof(piece), (size_t)(size - done)), done));

		if (got <= 0)
			return (int)got;
		if ((piece[0] || memcmp(piece, piece + 1, (size_t)got - 1) != 0) &&
		    pwrite(to.raw, piece, (size_t)got, done) != got)
			return -ENOMEM;
		done += got;
	}
	return 0;
}

static int make_sealed_copy(struct host_fd file, off_t size, struct host_fd copy)
{
	const int seals = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

	/* Only a memfd has seals, so nothing else of the supervisor's is written to. */
	if (fcntl(copy.raw, F_GET_SEALS) < 0)
		return last_error();

	const int err = copy_content(file, copy, size);

	return err < 0 ? err : (int)checked(fcntl(copy.raw, F_ADD_SEALS, seals));
}

static int hash(const struct digest_question *question, const struct passed_fds *files,
		struct sha256 *out)
{
	struct stat status;

	if (files->count < 1 || files->count > 2)
		return -EIO;
	if (fstat(files->items[0].raw, &status) < 0)
		return last_error();
	if ((uint64_t)status.st_size > EXEC_LARGEST_PROGRAM)
		return -EFBIG;
	if (files->count == 2) {
		const int err = (uint64_t)status.st_size > question->memory_left
					? -ENOMEM
					: make_sealed_copy(files->items[0], status.st_size,
							   files->items[1]);

		if (err < 0)
			return err;
	}
	return sha256_of_file(files->items[files->count - 1], EXEC_LARGEST_PROGRAM, out) < 0 ? -EIO
											     : 0;
}

static bool answer_one(struct service *service)
{
	const struct exec_rules rules = {service->rules, service->rule_count};
	struct digest_question question = {0};
	struct digest_answer answer;
	scoped_passed_fds files = {0};

	if (seqpacket_receive(service->channel, &question, sizeof(question), &files, 0) <= 0)
		return false;

	memset(&answer, 0, sizeof(answer)); /* its padding travels too */
	answer.err = hash(&question, &files, &answer.digest);
	if (files.count == 2 && answer.err == 0)
		kept_programs_add(files.items[1], &answer.digest);

	const struct exec_decision decision = exec_rules_judge(&rules, &answer.digest);

	answer.verdict = decision.verdict;
	answer.is_linker = decision.is_linker;
	return seqpacket_send(service->channel, &answer, sizeof(answer), NULL, 0) == 0;
}

static void *work(void *self)
{
	scoped_free struct service *service = self;
	sigset_t all;

	/* A copy that is too large for RLIMIT_FSIZE must fail, and not end the launcher. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (answer_one(service))
		continue;
	host_fd_close(&service->channel);
	return NULL;
}

int digest_thread_start(const struct exec_rules *rules, struct host_fd *channel)
{
	scoped_free struct service *service =
		must_have(malloc(sizeof(*service) + rules->count * sizeof(struct exec_rule)));
	scoped_fd ours = HOST_FD_NONE;
	pthread_t thread;
	int err = seqpacket_pair(&ours, channel);

	service->channel = ours;
	service->rule_count = rules->count;
	for (size_t i = 0; i < rules->count; i++)
		service->rules[i] = rules->items[i];
	if (err == 0)
		err = -pthread_create(&thread, NULL, work, service);
	if (err != 0)
		return err;
	host_fd_move(&ours);
	move_pointer(&service);
	return -pthread_detach(thread);
}
