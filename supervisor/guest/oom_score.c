#include "supervisor/guest/oom_score.h"

#include <sys/mman.h>
#include <unistd.h>

struct oom_score {
	bool has_file;
	struct host_fd file; /* the guest writes it unseen */
	char text[8];	     /* what it held when it was last looked at, or what was inherited */
};

static void release_score(void *state)
{
	struct oom_score *score = state;

	if (score->has_file)
		host_fd_close(&score->file);
}

/* Each is guarded by its task's hold. */
TASK_LOCAL(struct oom_score, score_of, release_score);

static struct oom_score current_score(struct task *task)
{
	scoped_held_task held = task ? task_try_hold(task) : NULL;
	char text[sizeof(score_of(task)->text)] = "";

	if (held && score_of(task)->has_file &&
	    pread(score_of(task)->file.raw, text, sizeof(text) - 1, 0) > 0)
		memcpy(score_of(task)->text, text, sizeof(text));
	return held ? *score_of(task) : (struct oom_score){0};
}

static void set_score(struct task *task, struct oom_score score)
{
	scoped_held_task held = task_try_hold(task);

	release_score(held ? score_of(task) : &score);
	if (held)
		*score_of(task) = score;
}

int oom_score_open(pid_t pid, struct host_fd *out)
{
	scoped_task task = task_find(pid);
	struct oom_score score = current_score(task);
	const int err =
		task ? host_fd_adopt(memfd_create("oom_score_adj", MFD_CLOEXEC), out) : -ESRCH;

	score.has_file = err == 0 && host_fd_duplicate(*out, &score.file) == 0;
	if (err == 0)
		set_score(task, score);
	return err;
}

void oom_score_read(pid_t tid, struct wire_writer *out)
{
	scoped_task task = task_find(tid);
	const struct oom_score score = current_score(task);

	if (score.text[0])
		wire_print(out, "%ld\n", strtol(score.text, NULL, 10));
}

void oom_score_inherit(struct task *task, struct task *from)
{
	struct oom_score score = current_score(from);

	score.has_file = false;
	set_score(task, score);
}
