/*
 * The program behind the MCP server's file tools. It runs as a guest, so it can do no more than a
 * command can. It is linked statically, so it needs nothing of the sandbox's system or image.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "base/text.h"
#include "mcp/files/operations.h"
#include "protocol/file_tools.h"

enum {
	/* The server waits longer, so that it gets what has been found. */
	WORK_MS = 30000
};

static const struct {
	const char *name;
	int (*perform)(struct operation *operation);
} operations[] = {
	{"read", operation_read}, {"write", operation_write},	{"edit", operation_edit},
	{"list", operation_list}, {"search", operation_search},
};

static int perform(const char *name, struct operation *operation)
{
	scoped_free char *request = NULL;
	const ssize_t size =
		host_fd_read_all((struct host_fd){STDIN_FILENO}, FILE_REQUEST_BYTES, &request);

	if (size < 0)
		return (int)size;
	operation->request = (struct wire_reader){.next = (uint8_t *)request, .left = (size_t)size};
	for (size_t i = 0; i < ARRAY_LENGTH(operations); i++)
		if (text_equal(name, operations[i].name))
			return operations[i].perform(operation);
	return -EINVAL;
}

/*
 * A denial names a program by the last part of its path, here a number. One that is started from a
 * descriptor is named after its memfd.
 */
static void take_name(char **argv)
{
	if (!text_equal(argv[0], FILE_PROGRAM_PATH))
		return;
	argv[0] = FILE_PROGRAM_NAME;
	fexecve(STDERR_FILENO, argv, environ);
}

int main(int argc, char **argv)
{
	const struct host_fd output = {STDOUT_FILENO};

	if (argc != 3)
		return 2;
	take_name(argv);
	signal(SIGXFSZ, SIG_IGN);
	if (text_equal(argv[1], "get"))
		return -copy_out(argv[2]);
	if (text_starts(argv[1], "put"))
		return -copy_in(argv[2], text_equal(argv[1], "put-executable"));

	struct operation operation = {.path = argv[2], .deadline = clock_now() + WORK_MS};
	int err = perform(argv[1], &operation);

	if (err == 0 && operation.answer.failed)
		err = -ENOMEM;
	if (err == 0)
		return host_fd_write_all(output, operation.answer.data, operation.answer.size) < 0;
	problem_set(&operation.problem, err, "%s",
		    err == -EISDIR ? "that is a directory" : strerror(-err));
	host_fd_write_all(output, operation.problem.text, strlen(operation.problem.text));
	return 1;
}
