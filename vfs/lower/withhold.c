#include "vfs/lower/withhold.h"

#include "base/monotonic.h"
#include "base/seqpacket.h"
#include "protocol/candidates.h"
#include "protocol/verdicts.h"
#include "vfs/lower/denied.h"
#include "vfs/lower/origin.h"

enum {
	MOST_COPIES = 512,
	MOST_ALIASES = 1 << 16,
};

static struct withholding {
	struct host_fd channel;
	struct lock asking; /* one question at a time */
	struct lock aliases_lock;
	struct id_map aliases;
	atomic_uint generation;	     /* counts the answers that had aliases */
	_Atomic uint64_t links_term; /* in which the launcher knew all links */
	atomic_uint copies;
} withholding;

/* What is known of one candidate. */
struct verdict_cache {
	struct verdict_answer answer;
	struct timespec ctime;
	unsigned generation;
	uint64_t host_size;
	struct host_fd copy;
	bool reported;
};

void withhold_start(struct host_fd channel)
{
	id_map_free(&withholding.aliases);
	withholding = (struct withholding){.channel = channel,
					   .asking = LOCK_INIT(LOCK_VERDICT_CHANNEL),
					   .aliases_lock = LOCK_INIT(LOCK_ALIASES)};
}

static void drop_copy(struct verdict_cache *known)
{
	if (host_fd_valid(known->copy))
		withholding.copies--;
	host_fd_close(&known->copy);
}

void withhold_forget(struct node *node)
{
	if (node->verdict)
		drop_copy(node->verdict);
	vfs_free(move_pointer(&node->verdict));
	node->lower.substituted = false;
}

bool withhold_matches_name(const char *name)
{
	return candidates_match_name(&vfs.view.candidates, name);
}

/* A home holds only what guests made, and an image nothing of the host's. */
static bool holds_hosts_secrets(const struct mount *mount)
{
	return !mount->is_home && !mount_is_kernel(mount);
}

static bool is_candidate(const struct entry *entry, const struct statx *status)
{
	if (!S_ISREG(status->stx_mode) || entry->exempt || !holds_hosts_secrets(entry_mount(entry)))
		return false;
	if (withhold_matches_name(entry->name) ||
	    (host_fd_valid(withholding.channel) &&
	     candidates_match_mode(&vfs.view.candidates, entry->name, status->stx_mode,
				   status->stx_size)))
		return true;
	if (withholding.generation == 0)
		return false;

	scoped_lock(&withholding.aliases_lock);
	return id_map_get(&withholding.aliases, file_id_of(status)) ||
	       id_map_get(&withholding.aliases, alias_of_name(entry->name));
}

/* Returns the size of the answer. `file` may be NULL. The caller holds `asking`. */
static ssize_t ask(const struct entry *entry, const struct passed_fds *file, struct iovec answer,
		   struct passed_fds *copy)
{
	char buffer[2 * PATH_MAX];
	const char *path = entry ? entry_host_path(entry, buffer, sizeof(buffer)) : "/";
	int err = path ? seqpacket_send(withholding.channel, path, strlen(path) + 1, file, 0)
		       : -ENOENT;

	return err < 0 ? err
		       : seqpacket_receive(withholding.channel, answer.iov_base, answer.iov_len,
					   copy, 0);
}

/* The launcher gets a descriptor, so it reads nothing for the supervisor that Landlock forbids. */
static struct verdict_answer ask_verdict(const struct entry *entry, const struct statx *status,
					 struct passed_fds *copy)
{
	struct verdict_answer answer;
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file file = {HOST_FD_NONE};
	struct statx pinned;

	if (origin_pin(entry, &pin) < 0 || stat_descriptor(pin.fd, &pinned) < 0 ||
	    !S_ISREG(pinned.stx_mode) || !same_file(file_id_of(&pinned), file_id_of(status)))
		return (struct verdict_answer){.verdict = VERDICT_PENDING};
	scoped_lock(&withholding.asking);
	if (host_open(pin, 0, &file) < 0 ||
	    ask(entry, &(struct passed_fds){{file.fd}, 1}, (struct iovec){&answer, sizeof(answer)},
		copy) != sizeof(answer))
		return (struct verdict_answer){.verdict = VERDICT_DENIED};
	return answer;
}

bool withhold_shows(const struct entry *entry, const struct statx *status)
{
	scoped_passed_fds copy = {0};

	return !is_candidate(entry, status) ||
	       ask_verdict(entry, status, &copy).verdict == VERDICT_SHOWN;
}

static void renew(struct node *node, const struct statx *status)
{
	struct verdict_cache *known = node->verdict;
	scoped_passed_fds copy = {0};

	known->generation = withholding.generation;

	struct verdict_answer answer = ask_verdict(node->origin, status, &copy);

	if (copy.count == 0 || answer.hash != known->answer.hash)
		drop_copy(known);
	if (copy.count > 0 && !host_fd_valid(known->copy) && withholding.copies < MOST_COPIES) {
		known->copy = host_fd_move(&copy.items[0]);
		withholding.copies++;
	}
	if (!host_fd_valid(known->copy) && verdict_alters(answer.verdict))
		answer.verdict = VERDICT_DENIED;
	known->answer = answer;
	known->ctime = time_of(status->stx_ctime);
}

bool withhold_judge(struct node *node, const struct statx *status)
{
	if (!is_candidate(node->origin, status)) {
		if (node->verdict)
			withhold_forget(node);
		return false;
	}
	if (!node->verdict) {
		node->verdict = vfs_allocate(sizeof(struct verdict_cache));
		if (!node->verdict)
			return true;
		node->verdict->copy = HOST_FD_NONE;
	}

	struct verdict_cache *known = node->verdict;

	if (!known->answer.lasts || known->generation != withholding.generation ||
	    !same_time(known->ctime, time_of(status->stx_ctime)))
		renew(node, status);
	known->host_size = status->stx_size;
	node->lower.substituted = host_fd_valid(known->copy);
	if (node->lower.substituted)
		node->state.attr.size = known->answer.size;
	return known->answer.verdict == VERDICT_DENIED;
}

bool withhold_alters(struct node *node, uint64_t *host_size)
{
	scoped_lock(&node->lock);
	if (!node->verdict || !verdict_alters(node->verdict->answer.verdict))
		return false;
	*host_size = node->verdict->host_size;
	return true;
}

static void report(struct node *node)
{
	struct verdict_cache *known = node->verdict;
	char buffer[PATH_MAX];

	if (known->reported || !verdict_alters(known->answer.verdict))
		return;

	const char *path = entry_host_path(node->origin, buffer, sizeof(buffer));

	known->reported = true;
	if (path)
		vfs.guests.served_copy(path, (int)known->answer.verdict);
}

int withhold_open(struct node *node, struct host_pin pin, int flags, struct host_file *out,
		  struct statx *status)
{
	if (withhold_await_links(node) < 0)
		return -EACCES;

	scoped_lock(&node->lock);
	/* A link to the file may have come to light since the caller checked its rights. */
	if (node->state.withheld || (!node->verdict && is_candidate(node->origin, status)) ||
	    (node->verdict && (node->verdict->answer.verdict == VERDICT_PENDING ||
			       node->verdict->generation != withholding.generation)))
		return -ESTALE;
	if (!node->verdict || !node->lower.substituted)
		return host_fd_valid(out->fd) ? 0 : host_open(pin, flags, out);
	host_file_close(out);

	struct statx copy;
	int err = stat_descriptor(node->verdict->copy, &copy);

	if (err < 0)
		return err;
	report(node);
	status->stx_dev_major = copy.stx_dev_major;
	status->stx_dev_minor = copy.stx_dev_minor;
	status->stx_ino = copy.stx_ino;
	status->stx_size = copy.stx_size;
	return host_open((struct host_pin){node->verdict->copy}, flags & ~O_DIRECT, out);
}

/* The host can make a link at any time. A term ends at each `cordon exec`, and ten times a second.
 */
static uint64_t present_term(void)
{
	return vfs.generations[GENERATION_WATCHED] + (uint64_t)monotonic_ms() / 100;
}

int withhold_ask_aliases(struct node *node)
{
	static struct links_answer answer; /* under `asking`; too large for a stack */
	const uint64_t term = present_term();
	scoped_passed_fds unwanted = {0};

	scoped_lock(&withholding.asking);
	do {
		if (ask(node->origin, NULL, (struct iovec){&answer, sizeof(answer)}, &unwanted) <=
		    0)
			return -EIO;

		scoped_lock(&withholding.aliases_lock);
		for (size_t i = 0; i < answer.count && withholding.aliases.count < MOST_ALIASES;
		     i++)
			id_map_put(&withholding.aliases, answer.aliases[i], &withholding);
		withholding.generation += answer.count > 0;
	} while (answer.extent == LINKS_MORE);
	withholding.links_term = answer.extent == LINKS_ALL ? term : 0;
	return answer.count > 0;
}

int withhold_await_links(struct node *node)
{
	const struct node_state state = node_state(node);
	const bool is_settled = (node->mount->kind == MOUNT_SYSTEM && !state.is_metacopy) ||
				(withholding.links_term == present_term() &&
				 !later_time(state.attr.ctime, vfs.started));

	return is_settled || !withhold_asks_in(node) ? 0 : withhold_ask_aliases(node);
}

bool withhold_asks_in(const struct node *directory)
{
	return holds_hosts_secrets(directory->mount) && host_fd_valid(withholding.channel);
}
