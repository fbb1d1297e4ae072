#include "launcher/run/digest_thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/seqpacket.h"
#include "base/stat.h"
#include "base/text.h"
#include "launcher/run/kept_programs.h"
#include "protocol/digests.h"

enum {
	KNOWN_LIMIT = 8192,
	/* A second change within the clock's tick would leave the ctime as it is. */
	SETTLED_SECONDS = 2,
};

struct known_program {
	struct timespec ctime;
	struct sha256 digest;
};

/* The thread's own, since it may outlive whoever started it. */
struct service {
	struct host_fd channel;
	struct id_map known; /* the host's files that have been hashed */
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

static int hash_file(struct host_fd file, struct sha256 *out)
{
	return sha256_of_file(file, EXEC_LARGEST_PROGRAM, out) < 0 ? -EIO : 0;
}

static int hash_unless_known(struct id_map *programs, struct host_fd file,
			     const struct stat *status, struct sha256 *out)
{
	const struct file_id id = {status->st_dev, status->st_ino};
	struct known_program *known = id_map_get(programs, id);

	if (known && same_time(known->ctime, status->st_ctim)) {
		*out = known->digest;
		return 0;
	}

	const bool is_settled = time(NULL) >= status->st_ctim.tv_sec + SETTLED_SECONDS;
	const int err = hash_file(file, out);

	if (err < 0 || !is_settled)
		return err;
	if (!known && programs->count < KNOWN_LIMIT && (known = malloc(sizeof(*known))) &&
	    id_map_put(programs, id, known) < 0)
		free(move_pointer(&known));
	if (known)
		*known = (struct known_program){status->st_ctim, *out};
	return 0;
}

static int hash(struct service *service, const struct digest_question *question,
		const struct passed_fds *files, struct sha256 *out)
{
	const struct host_fd file = files->items[0];
	struct stat status;

	if (files->count < 1 || files->count > 2)
		return -EIO;
	if (fstat(file.raw, &status) < 0)
		return last_error();
	if ((uint64_t)status.st_size > EXEC_LARGEST_PROGRAM)
		return -EFBIG;
	if (files->count == 1)
		return question->has_true_times
			       ? hash_unless_known(&service->known, file, &status, out)
			       : hash_file(file, out);
	if ((uint64_t)status.st_size > question->memory_left)
		return -ENOMEM;

	const int err = make_sealed_copy(file, status.st_size, files->items[1]);

	return err < 0 ? err : hash_file(files->items[1], out);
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
	answer.err = hash(service, &question, &files, &answer.digest);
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
	for (size_t i = 0; i < service->known.capacity; i++)
		free(service->known.slots[i].value);
	id_map_free(&service->known);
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
	service->known = (struct id_map){0};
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
