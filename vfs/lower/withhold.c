#include "vfs/lower/withhold.h"

#include <dirent.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "protocol/candidates.h"
#include "protocol/verdicts.h"
#include "vfs/lower/denied.h"
#include "vfs/lower/listing.h"
#include "vfs/lower/lookup.h"

enum {
	MOST_COPIES = 512,
	MOST_ALIASES = 1 << 16,
	COARSEST_CLOCK = 2, /* seconds, on FAT */
};

struct withholding {
	struct candidates candidates;
	struct host_fd channel;
	pthread_mutex_t asking; /* one question at a time; a leaf, like the next */
	pthread_mutex_t aliases_lock;
	struct id_map aliases;
	atomic_uint generation; /* counts the answers that had aliases */
	atomic_uint copies;
};

/* What is known of one candidate. */
struct ruling {
	struct verdict_answer answer;
	struct timespec ctime;
	unsigned generation;
	uint64_t host_size;
	struct host_fd copy;
	bool reported;
};

int withhold_create(struct vfs *vfs, const struct view *view, struct host_fd channel)
{
	struct withholding *state = calloc(1, sizeof(*state));

	if (!state)
		return -ENOMEM;
	candidates_init(&state->candidates, view->secret_names, view->shares_files);
	state->channel = channel;
	state->aliases.seed = vfs->seed;
	pthread_mutex_init(&state->asking, NULL);
	pthread_mutex_init(&state->aliases_lock, NULL);
	vfs->withholding = state;
	return 0;
}

void withhold_destroy(struct vfs *vfs)
{
	if (vfs->withholding)
		id_map_free(&vfs->withholding->aliases);
	free(vfs->withholding);
}

static void drop_copy(struct vfs *vfs, struct ruling *ruling)
{
	if (host_fd_valid(ruling->copy))
		vfs->withholding->copies--;
	host_fd_close(&ruling->copy);
}

void withhold_free_node(struct vfs *vfs, struct node *node)
{
	if (node->ruling)
		drop_copy(vfs, node->ruling);
	vfs_free(vfs, move_pointer(&node->ruling));
}

bool withhold_matches_name(const struct vfs *vfs, const char *name)
{
	return candidates_match_name(&vfs->withholding->candidates, name);
}

/* A home holds only what guests made, and an image nothing of the host's. */
static bool holds_hosts_secrets(const struct mount *mount)
{
	return !mount->is_home && !mount_is_kernel(mount);
}

static bool is_candidate(struct vfs *vfs, const struct entry *entry, const struct statx *status)
{
	struct withholding *state = vfs->withholding;

	if (!S_ISREG(status->stx_mode) || entry->exempt ||
	    !holds_hosts_secrets(entry->part ? entry->part : entry->parent->mount))
		return false;
	if (withhold_matches_name(vfs, entry->name) ||
	    (host_fd_valid(state->channel) &&
	     candidates_match_mode(&state->candidates, entry->name, status->stx_mode,
				   status->stx_size)))
		return true;
	if (state->generation == 0)
		return false;

	scoped_lock(&state->aliases_lock);
	return id_map_get(&state->aliases, file_id_of(status)) ||
	       id_map_get(&state->aliases, alias_of_name(entry->name));
}

/* Returns the size of the answer. `file` may be NULL. */
static ssize_t ask(struct vfs *vfs, const struct entry *entry, const struct passed_fds *file,
		   struct iovec answer, struct passed_fds *copy)
{
	struct withholding *state = vfs->withholding;
	char buffer[2 * PATH_MAX];
	const char *path = entry ? entry_host_path(entry, buffer, sizeof(buffer)) : "/";

	scoped_lock(&state->asking);

	int err = path ? seqpacket_send(state->channel, path, strlen(path) + 1, file, 0) : -ENOENT;

	return err < 0 ? err
		       : seqpacket_receive(state->channel, answer.iov_base, answer.iov_len, copy,
					   0);
}

/* The launcher gets a descriptor, so it reads nothing for the supervisor that Landlock forbids. */
static struct verdict_answer ask_verdict(struct vfs *vfs, const struct entry *entry,
					 const struct statx *status, struct passed_fds *copy)
{
	struct verdict_answer answer;
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file file = {HOST_FD_NONE};
	struct statx pinned;

	if (lookup_pin_entry(vfs, entry, &pin) < 0 || stat_descriptor(pin.fd, &pinned) < 0 ||
	    !S_ISREG(pinned.stx_mode) || !same_file(file_id_of(&pinned), file_id_of(status)))
		return (struct verdict_answer){.verdict = VERDICT_PENDING};
	if (host_open(&vfs->host, pin, 0, &file) < 0 ||
	    ask(vfs, entry, &(struct passed_fds){{file.fd}, 1},
		(struct iovec){&answer, sizeof(answer)}, copy) != sizeof(answer))
		return (struct verdict_answer){.verdict = VERDICT_DENIED};
	return answer;
}

bool withhold_shows(struct vfs *vfs, const struct entry *entry, const struct statx *status)
{
	scoped_passed_fds copy = {0};

	return !is_candidate(vfs, entry, status) ||
	       ask_verdict(vfs, entry, status, &copy).verdict == VERDICT_SHOWN;
}

static void renew(struct vfs *vfs, struct node *node, const struct statx *status)
{
	struct ruling *ruling = node->ruling;
	scoped_passed_fds copy = {0};

	ruling->generation = vfs->withholding->generation;

	struct verdict_answer answer = ask_verdict(vfs, node->origin, status, &copy);

	if (copy.count == 0 || answer.hash != ruling->answer.hash)
		drop_copy(vfs, ruling);
	if (copy.count > 0 && !host_fd_valid(ruling->copy) &&
	    vfs->withholding->copies < MOST_COPIES) {
		ruling->copy = host_fd_move(&copy.items[0]);
		vfs->withholding->copies++;
	}
	if (!host_fd_valid(ruling->copy) && verdict_alters(answer.verdict))
		answer.verdict = VERDICT_DENIED;
	ruling->answer = answer;
	ruling->ctime = time_of(status->stx_ctime);
}

bool withhold_judge(struct vfs *vfs, struct node *node, const struct statx *status)
{
	if (!is_candidate(vfs, node->origin, status)) {
		if (node->ruling)
			withhold_free_node(vfs, node);
		return false;
	}
	if (!node->ruling) {
		node->ruling = vfs_allocate(vfs, sizeof(struct ruling));
		if (!node->ruling)
			return true;
		node->ruling->copy = HOST_FD_NONE;
	}

	struct ruling *ruling = node->ruling;

	if (!ruling->answer.lasts || ruling->generation != vfs->withholding->generation ||
	    !same_time(ruling->ctime, time_of(status->stx_ctime)))
		renew(vfs, node, status);
	ruling->host_size = status->stx_size;
	if (host_fd_valid(ruling->copy))
		node->state.attr.size = ruling->answer.size;
	return ruling->answer.verdict == VERDICT_DENIED;
}

bool withhold_has_copy(const struct node *node)
{
	return node->ruling && host_fd_valid(node->ruling->copy);
}

bool withhold_alters(struct node *node, uint64_t *host_size)
{
	scoped_lock(&node->lock);
	if (!node->ruling || !verdict_alters(node->ruling->answer.verdict))
		return false;
	*host_size = node->ruling->host_size;
	return true;
}

static void report(struct vfs *vfs, struct node *node)
{
	struct ruling *ruling = node->ruling;
	char buffer[PATH_MAX];

	if (ruling->reported || !verdict_alters(ruling->answer.verdict))
		return;

	const char *path = entry_host_path(node->origin, buffer, sizeof(buffer));

	ruling->reported = true;
	if (path)
		vfs->guests.served_copy(vfs->guests.self, path, (int)ruling->answer.verdict);
}

int withhold_open(struct vfs *vfs, struct node *node, struct host_pin pin, int flags,
		  struct host_file *out, struct statx *status)
{
	scoped_lock(&node->lock);
	if (node->state.withheld)
		return -EACCES;
	if (node->ruling && node->ruling->answer.verdict == VERDICT_PENDING)
		return -ESTALE;
	if (!withhold_has_copy(node))
		return host_open(&vfs->host, pin, flags, out);

	struct statx copy;
	int err = stat_descriptor(node->ruling->copy, &copy);

	if (err < 0)
		return err;
	report(vfs, node);
	status->stx_dev_major = copy.stx_dev_major;
	status->stx_dev_minor = copy.stx_dev_minor;
	status->stx_ino = copy.stx_ino;
	status->stx_size = copy.stx_size;
	return host_open(&vfs->host, (struct host_pin){node->ruling->copy}, flags & ~O_DIRECT, out);
}

static int find_candidate(void *vfs, const struct dir_name *found)
{
	return withhold_matches_name(vfs, found->name);
}

static void ask_aliases(struct vfs *vfs, struct node *directory)
{
	struct withholding *state = vfs->withholding;
	const size_t room = 1 + MOST_ALIASES_AT_ONCE * sizeof(struct file_id);
	scoped_free uint8_t *answer = malloc(room);
	scoped_passed_fds unwanted = {0};
	const ssize_t size =
		answer ? ask(vfs, directory->origin, NULL, (struct iovec){answer, room}, &unwanted)
		       : 0;
	struct file_id alias;

	scoped_lock(&state->aliases_lock);
	for (ssize_t at = 1;
	     at + (ssize_t)sizeof(alias) <= size && state->aliases.count < MOST_ALIASES;
	     at += sizeof(alias)) {
		memcpy(&alias, answer + at, sizeof(alias));
		id_map_put(&state->aliases, alias, state);
	}
	state->generation += size > 1;
}

/* There, the launcher looks further down too. */
static bool is_top_of_project(const struct node *directory)
{
	const struct entry *origin = directory->origin;

	return origin && origin->part && origin->part->kind == MOUNT_TARGET;
}

static int64_t stamp_of(const struct statx *status)
{
	return status->stx_ctime.tv_sec * 1000000000 + status->stx_ctime.tv_nsec;
}

void withhold_note_status(struct node *directory, const struct statx *status)
{
	if (directory->directory->surveyed != stamp_of(status))
		directory->directory->surveyed = 0;
}

void withhold_survey(struct vfs *vfs, struct node *directory, bool recheck)
{
	struct directory *table = directory->directory;
	struct host_pin host;
	struct statx status;

	if ((table->surveyed && !recheck) || table->kind != DIRECTORY_HOST ||
	    !holds_hosts_secrets(directory->mount) || !host_fd_valid(vfs->withholding->channel) ||
	    lookup_host_directory(vfs, directory, &host) < 0 ||
	    stat_descriptor(host.fd, &status) < 0)
		return;
	/* A second change within the clock's tick would leave the ctime as it is. */
	if (table->surveyed == stamp_of(&status) &&
	    file_time_now().tv_sec > status.stx_ctime.tv_sec + COARSEST_CLOCK)
		return;
	if (recheck || is_top_of_project(directory) ||
	    listing_visit(vfs, directory, (struct name_visitor){find_candidate, vfs}) > 0)
		ask_aliases(vfs, directory);
	table->surveyed = stamp_of(&status);
}

enum vfs_git_role withhold_git_role(const struct vfs_caller *caller, const struct node *directory)
{
	const struct vfs_guests *guests = &caller->vfs->guests;

	return directory->mount->kind == MOUNT_TARGET && guests->git_role
		       ? guests->git_role(guests->self, caller->tid)
		       : VFS_NOT_GIT;
}

bool withhold_denies(struct vfs *vfs, struct node *directory, const char *name)
{
	struct entry *entry;
	struct node *node;

	return lookup_child(vfs, directory, name, &entry, &node) == 0 && node &&
	       node->type == S_IFREG && (node_state(node).withheld || node->denied_copy);
}
