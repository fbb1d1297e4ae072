#include "launcher/linger/leftovers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/text.h"
#include "launcher/linger/process_sample.h"

enum {
	/* One look can miss two processes that take turns. */
	QUIET_LOOKS = 3,
	/* A daemon's timers take less of a core than this. */
	WORKING_PERCENT = 5,
	/* How long a process still counts as at work. One whose input has ended gets this pause. */
	RECENT_MS = 1000,
	/* How long a busy process of a job may take to turn out to be the reader of a pipe. */
	JOB_SETTLING_MS = 500,
	/* Sleeps up to this long, which start this soon after the command's end, are waited out. */
	NAP_MS = 2000,
	MOST_NAMES = 8,
};

struct leftover {
	struct process_sample sample;
	uint64_t last_work; /* or 0 */
	bool is_killed;
};

/* By rising id. */
struct leftover_list {
	VECTOR_FIELDS(struct leftover);
};

struct leftovers {
	enum leftover_occasion occasion;
	pid_t session;
	struct stat operators_input;

	struct leftover_list processes;
	uint64_t first_look;
	uint64_t last_look;
	uint64_t last_work;	 /* when any was last seen to work */
	uint64_t last_write;	 /* when any was last seen to write */
	uint64_t last_finishing; /* when any last had input whose writers had gone */
	unsigned quiet_looks;
	uint64_t nap_end;
	uint64_t written_before_nap;
};

struct leftovers *leftovers_new(enum leftover_occasion occasion, pid_t session,
				const struct stat *operators_input)
{
	struct leftovers *leftovers = must_have(malloc(sizeof(*leftovers)));

	*leftovers = (struct leftovers){
		.occasion = occasion, .session = session, .operators_input = *operators_input};
	return leftovers;
}

static int compare_ids(const void *left, const void *right)
{
	const pid_t first = ((const struct leftover *)left)->sample.pid;
	const pid_t second = ((const struct leftover *)right)->sample.pid;

	return (first > second) - (first < second);
}

static const struct leftover *find(const struct leftover_list *processes,
				   const struct leftover *key)
{
	return processes->count == 0 ? NULL
				     : bsearch(key, processes->items, processes->count,
					       sizeof(*key), compare_ids);
}

static bool is_leftover(const struct leftovers *leftovers, pid_t pid)
{
	if (leftovers->occasion == LEFTOVERS_OF_EXEC)
		return pid != leftovers->session && getsid(pid) == leftovers->session;
	return !process_is_cordons(leftovers->occasion == LEFTOVERS_OF_STOP ? getsid(pid) : pid);
}

static bool works(const struct process_sample *sample, const struct leftover *before,
		  uint64_t elapsed_ms)
{
	const uint64_t spent = before ? sample->cpu_time - before->sample.cpu_time : 0;

	return sample->is_running || sample->has_unread_input ||
	       spent > (sample->is_stopped ? 0 : elapsed_ms * 1000000 * WORKING_PERCENT / 100);
}

static bool writes(const struct process_sample *sample, const struct leftover *before)
{
	return sample->input != PROCESS_INPUT_OTHER || process_has_file_to_write(sample->pid) ||
	       (before && sample->written != before->sample.written &&
		!process_discards_output(sample->pid));
}

/* Returns false if the process is new, has gone or works. */
static bool look_at(struct leftovers *leftovers, pid_t pid, const struct leftover_list *earlier,
		    uint64_t now)
{
	struct leftover process = {0};

	if (!process_sample(pid, &leftovers->operators_input, &process.sample))
		return false;

	const struct leftover *before = find(earlier, &process);
	const bool at_work = works(&process.sample, before, now - leftovers->last_look);

	process.last_work = before ? before->last_work : 0;
	process.is_killed = before && before->is_killed;
	if (at_work)
		process.last_work = leftovers->last_work = now;
	if (at_work && leftovers->last_write != now && writes(&process.sample, before))
		leftovers->last_write = now;
	vector_push(&leftovers->processes, process);
	must_have(leftovers->processes.failed ? NULL : leftovers);
	return before && !at_work;
}

static void look_at_all(struct leftovers *leftovers, struct wire_reader ids, uint64_t now)
{
	scoped_vector struct leftover_list earlier = leftovers->processes;
	bool is_quiet = true;
	pid_t pid;

	leftovers->processes = (struct leftover_list){0};
	while (ids.left >= sizeof(pid)) {
		memcpy(&pid, wire_get_raw(&ids, sizeof(pid)), sizeof(pid));
		if (is_leftover(leftovers, pid))
			is_quiet &= look_at(leftovers, pid, &earlier, now);
	}
	if (leftovers->processes.count > 0)
		qsort(leftovers->processes.items, leftovers->processes.count,
		      sizeof(struct leftover), compare_ids);
	is_quiet &= leftovers->processes.count == earlier.count;
	leftovers->quiet_looks = is_quiet ? leftovers->quiet_looks + 1 : 0;
	leftovers->last_look = now;
}

static bool any_has_input(const struct leftovers *leftovers, enum process_input input)
{
	vector_for_each(process, &leftovers->processes)
		if (process->sample.input == input)
			return true;
	return false;
}

/*
 * `(sleep 1; echo done >file) &` is asleep but not idle. A loop that polls looks the same, so a
 * second sleep counts only if something was written since the first. A daemon has left the session.
 */
static void consider_nap(struct leftovers *leftovers, uint64_t now)
{
	uint64_t written = 0;

	vector_for_each(process, &leftovers->processes)
		written += process->sample.written;
	if (leftovers->nap_end &&
	    (written == leftovers->written_before_nap || now > leftovers->first_look + NAP_MS))
		return;
	leftovers->written_before_nap = written;
	leftovers->nap_end = now;
	vector_for_each(process, &leftovers->processes) {
		const pid_t pid = process->sample.pid;
		const uint64_t left = process_is_cordons(getsid(pid)) ? process_sleep_left(pid) : 0;

		if (left > 0 && left <= NAP_MS)
			leftovers->nap_end = MAX(leftovers->nap_end, now + left + LEFTOVER_LOOK_MS);
	}
}

bool leftovers_look(struct leftovers *leftovers, struct wire_reader ids)
{
	const enum leftover_occasion occasion = leftovers->occasion;
	const uint64_t now = clock_now();

	if (!leftovers->first_look)
		leftovers->first_look = leftovers->last_work = leftovers->last_finishing = now;
	look_at_all(leftovers, ids, now);
	/* Before a kill, the supervisor itself says when the last one has gone. */
	if (leftovers->processes.count == 0 && occasion >= LEFTOVERS_OF_EXEC)
		return false;

	const bool is_finishing = any_has_input(leftovers, PROCESS_INPUT_ENDED);

	if (is_finishing)
		leftovers->last_finishing = now;
	if (occasion == LEFTOVERS_OF_EXEC && now > leftovers->last_finishing + JOB_SETTLING_MS)
		return false;
	if (leftovers->quiet_looks < QUIET_LOOKS || now < leftovers->nap_end)
		return true;
	if (is_finishing && occasion != LEFTOVERS_OF_STOP && now < leftovers->last_work + RECENT_MS)
		return true;
	if (occasion == LEFTOVERS_OF_RUN)
		consider_nap(leftovers, now);
	return now < leftovers->nap_end;
}

/* Parents come first, or a shell would go on to its next command. */
void leftovers_list_feeders(struct leftovers *leftovers, struct pids *out)
{
	if (!any_has_input(leftovers, PROCESS_INPUT_OPEN))
		return;
	vector_for_each(process, &leftovers->processes) {
		if (process->sample.input == PROCESS_INPUT_OPEN || process->is_killed)
			continue;
		process->is_killed = true;
		vector_push(out, process->sample.pid);
	}
	leftovers->quiet_looks = 0;
}

static bool is_recent(const struct leftovers *leftovers, uint64_t time)
{
	return time && time + RECENT_MS > leftovers->last_look;
}

bool leftovers_are_writing(const struct leftovers *leftovers)
{
	return is_recent(leftovers, leftovers->last_write);
}

void leftovers_add_names(const struct leftovers *leftovers, enum leftover_choice choice,
			 struct text_list *names)
{
	vector_for_each(process, &leftovers->processes) {
		const bool at_work = is_recent(leftovers, process->last_work);
		const bool is_chosen = choice == LEFTOVERS_ALL ||
				       (choice == LEFTOVERS_KILLED && process->is_killed) ||
				       choice == (at_work ? LEFTOVERS_WORKING : LEFTOVERS_IDLE);

		if (is_chosen && !text_list_has(names, process->sample.name) &&
		    names->count <= MOST_NAMES)
			text_list_add(names,
				      text_copy(names->count < MOST_NAMES ? process->sample.name
									  : "and others"));
	}
}

void leftovers_free(struct leftovers *leftovers)
{
	if (leftovers)
		vector_clear(&leftovers->processes);
	free(leftovers);
}
