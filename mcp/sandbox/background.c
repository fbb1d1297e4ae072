#include "mcp/sandbox/background.h"

#include <string.h>

#include "base/random_word.h"

void background_remove(struct background *background, struct background_command *command)
{
	const struct background_command *last = &background->commands[--background->count];

	free(command->id);
	free(command->summary);
	job_free(&command->job);
	memmove(command, command + 1, (size_t)(last - command) * sizeof(*command));
}

/* What it has left behind would die of SIGPIPE if the pipes were closed. */
static bool is_over(const struct job *job)
{
	return job->phase == JOB_ENDED && !job->is_stopping && !host_fd_valid(job->output.pipe) &&
	       !host_fd_valid(job->errors.pipe);
}

/* An id is random, so that one from before a restart of the server names no other command. */
struct background_command *background_add(struct background *background, char *summary)
{
	for (size_t i = 0; i < background->count; i++)
		if (background->count == MOST_BACKGROUND_COMMANDS &&
		    is_over(&background->commands[i].job))
			background_remove(background, &background->commands[i]);
	if (background->count == MOST_BACKGROUND_COMMANDS) {
		free(summary);
		return NULL;
	}

	struct background_command *command = &background->commands[background->count++];

	*command = (struct background_command){random_word(), summary, JOB_NONE};
	command->job.obeys_output_limit = true;
	return command;
}

struct background_command *background_find(struct background *background, const char *id)
{
	for (size_t i = 0; i < background->count; i++)
		if (text_equal(background->commands[i].id, id))
			return &background->commands[i];
	return NULL;
}

void background_watch(const struct background *background, struct watches *watches)
{
	for (size_t i = 0; i < background->count; i++)
		job_watch(&background->commands[i].job, watches);
}

void background_advance(struct background *background)
{
	for (size_t i = 0; i < background->count; i++)
		job_advance(&background->commands[i].job);
}

void background_stop_all(struct background *background)
{
	for (size_t i = 0; i < background->count; i++)
		if (background->commands[i].job.phase != JOB_ENDED)
			job_stop(&background->commands[i].job);
}

bool background_is_stopping(const struct background *background)
{
	for (size_t i = 0; i < background->count; i++)
		if (background->commands[i].job.is_stopping)
			return true;
	return false;
}

void background_free(struct background *background)
{
	while (background->count > 0)
		background_remove(background, background->commands);
}
