#include "trace/options.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/syscalls.h"
#include "base/number.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "cli/size.h"
#include "cli/suggest.h"
#include "syscalls/table/table.h"

enum {
	ERRNO_LIMIT = 512, /* from here on they are the kernel's marks for a restart */
	USUAL_BUFFER_BYTES = 32,
	USUAL_WORD_BYTES = 256,
	USUAL_LIST_ITEMS = 32,
	/* Captured past what is shown, so that a value is masked even if the limit cuts it. */
	LOOKAHEAD_BYTES = 256,
	MOST_SHOWN_BYTES = 32 << 10,
};

_Static_assert(MOST_SHOWN_BYTES + LOOKAHEAD_BYTES <= MOST_CAPTURED_BYTES, "all of it is captured");

static int find_call(const char *option, const char *name, struct problem *problem)
{
	struct suggestion suggestion = {.typed = name};

	for (int number = 0; number < SYSCALL_LIMIT; number++) {
		if (syscall_table[number].name && text_equal(syscall_table[number].name, name))
			return number;
		if (syscall_table[number].name)
			suggestion_offer(&suggestion, syscall_table[number].name);
	}
	if (suggestion.best)
		return problem_set(problem, -EINVAL,
				   "--%s: there is no call '%s'; did you mean %s?", option, name,
				   suggestion.best);
	return problem_set(problem, -EINVAL, "--%s: there is no call '%s'; see 'cordon syscalls'",
			   option, name);
}

static bool names_a_file(int number)
{
	const struct syscall_argument *arguments = syscall_arguments(&syscall_table[number]);

	return number != SYS_memfd_create &&
	       (arguments[0].kind == ARGUMENT_PATH || arguments[0].kind == ARGUMENT_DIRFD ||
		number == SYS_getcwd || number == SYS_inotify_add_watch);
}

static bool is_in_class(int number, const char *class)
{
	static const int of_sockets[] = {SYS_socket,
					 SYS_socketpair,
					 SYS_connect,
					 SYS_bind,
					 SYS_listen,
					 SYS_accept,
					 SYS_accept4,
					 SYS_sendto,
					 SYS_recvfrom,
					 SYS_sendmsg,
					 SYS_recvmsg,
					 SYS_sendmmsg,
					 SYS_recvmmsg,
					 SYS_shutdown,
					 SYS_getsockname,
					 SYS_getpeername,
					 SYS_getsockopt,
					 SYS_setsockopt,
					 -1};
	static const int of_processes[] = {
		SYS_clone, SYS_clone3, SYS_execve, SYS_execveat, SYS_exit,   SYS_exit_group,
		SYS_wait4, SYS_waitid, SYS_kill,   SYS_tkill,	 SYS_tgkill, SYS_pidfd_send_signal,
		-1};
	const int *member = text_equal(class, "network")   ? of_sockets
			    : text_equal(class, "process") ? of_processes
							   : NULL;

	while (member && *member >= 0 && *member != syscall_modern_form(number))
		member++;
	return member ? *member >= 0 : text_equal(class, "file") && names_a_file(number);
}

static int choose(struct trace_plan *plan, const char *name, struct problem *problem)
{
	bool is_class = false;

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (is_in_class(number, name + (name[0] == '%')))
			is_class = plan->selected[number] = true;

	const int number = is_class ? 0 : find_call("only", name, problem);

	if (!is_class && number >= 0)
		plan->selected[number] = true;
	return number < 0 ? number : 0;
}

int trace_choose_calls(struct trace_plan *plan, const struct text_list *lists,
		       struct problem *problem)
{
	int err = 0;

	plan->is_selective = lists->count > 0;
	for (size_t i = 0; i < lists->count; i++) {
		scoped_free char *names = text_copy(lists->items[i]);

		for (char *rest = names; rest && err == 0;)
			err = choose(plan, strsep(&rest, ","), problem);
	}
	return err;
}

_Static_assert(MOST_SHOWN_BYTES + LOOKAHEAD_BYTES <= MOST_CAPTURED_BYTES, "a buffer must fit");

static void describe_shapes(struct trace_plan *plan)
{
	struct captured_shape *shapes = plan->shapes;

	shapes[SHAPE_SENT] = (struct captured_shape){plan->buffer_bytes, .up_to_next = true};
	shapes[SHAPE_RECEIVED] = shapes[SHAPE_SENT];
	shapes[SHAPE_RECEIVED].up_to_result = true;
	shapes[SHAPE_RECEIVED_PATH] = (struct captured_shape){PATH_MAX, .up_to_result = true};
	shapes[SHAPE_ADDRESS] =
		(struct captured_shape){sizeof(struct sockaddr_storage), .up_to_next = true};
	shapes[SHAPE_TIME].most = sizeof(struct timespec);
	shapes[SHAPE_LENGTH].most = sizeof(socklen_t);
	shapes[SHAPE_STATUS].most = sizeof(struct stat);
	shapes[SHAPE_FD_PAIR].most = 2 * sizeof(int);
	shapes[SHAPE_WORDS].is_indirect = true;
	shapes[SHAPE_SENT_VECTOR].is_indirect = true;
	shapes[SHAPE_RECEIVED_ADDRESS].is_indirect = true;
}

int trace_choose_lengths(struct trace_plan *plan, struct render_context *context, const char *limit,
			 struct problem *problem)
{
	uint64_t bytes = USUAL_BUFFER_BYTES;

	if (limit && size_parse(limit, &bytes) < 0)
		return problem_set(
			problem, -EINVAL,
			"--string-limit '%s' is not a number of bytes; write 0, 200 or 4K", limit);
	/* Users of strace write a huge number for "everything", so that is no error. */
	if (bytes > MOST_SHOWN_BYTES)
		say("a trace shows at most %d bytes of a buffer", MOST_SHOWN_BYTES);
	context->buffer_bytes = MIN(bytes, MOST_SHOWN_BYTES);
	context->word_bytes = limit ? context->buffer_bytes : USUAL_WORD_BYTES;
	plan->buffer_bytes = (uint32_t)context->buffer_bytes + LOOKAHEAD_BYTES;
	plan->word_bytes = (uint32_t)context->word_bytes + LOOKAHEAD_BYTES;
	plan->list_items = (uint32_t)MAX(context->buffer_bytes, USUAL_LIST_ITEMS);
	describe_shapes(plan);
	return 0;
}

static int parse_errno(const char *text)
{
	for (int error = 1; error < ERRNO_LIMIT; error++)
		if (strerrorname_np(error) && strcasecmp(strerrorname_np(error), text) == 0)
			return error;
	return parse_index(text) < ERRNO_LIMIT ? parse_index(text) : -1;
}

static bool parse_turn(char *text, struct injection *injection)
{
	const bool onwards = *text && text[strlen(text) - 1] == '+';

	text[strlen(text) - onwards] = '\0';
	injection->first = (uint64_t)parse_index(text);
	injection->last = onwards ? UINT64_MAX : injection->first;
	return parse_index(text) > 0;
}

static int parse_injection(const char *request, struct injection *out, struct problem *problem)
{
	scoped_free char *copy = text_copy(request);
	char *rest = copy;

	*out = (struct injection){.number = find_call("inject", strsep(&rest, ":"), problem),
				  .first = 1,
				  .last = UINT64_MAX};
	out->error = rest ? parse_errno(strsep(&rest, ":")) : -1;
	if (out->number < 0 || out->error <= 0 || (rest && !parse_turn(rest, out)))
		return problem_set(problem, -EINVAL,
				   "--inject '%s' is not CALL:ERRNO[:NTH]; write openat:ENOENT, "
				   "write:ENOSPC:3 or read:EIO:2+",
				   request);
	return 0;
}

int trace_choose_injections(struct trace_plan *plan, const struct text_list *requests,
			    struct problem *problem)
{
	int err = requests->count > MOST_INJECTIONS
			  ? problem_set(problem, -E2BIG,
					"--inject is given %zu times; give it at most %d times",
					requests->count, MOST_INJECTIONS)
			  : 0;

	for (size_t i = 0; i < requests->count && err == 0; i++)
		err = parse_injection(requests->items[i],
				      &plan->injections[plan->injection_count++], problem);
	return err;
}
