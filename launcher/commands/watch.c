/* `cordon watch`. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/run/signals.h"
#include "launcher/terminal/ask.h"
#include "state/control_client.h"

struct watch {
	bool json;
	struct remote remote;
	struct host_fd signals;
	struct terminal no_guest; /* a prompt borrows a terminal from a guest, and here is none */
	struct ask ask;
	uint64_t question;     /* the number of the one that is being asked */
	struct text_list held; /* the lines that came meanwhile */
	bool has_started;
};

static void print_held(struct watch *watch)
{
	if (watch->ask.is_open)
		return;
	for (size_t i = 0; i < watch->held.count; i++)
		printf("cordon: %s\n", watch->held.items[i]);
	fflush(stdout);
	text_list_free(&watch->held);
}

static void print_as_json(const struct watch_message *message)
{
	if (message->kind == WATCHED_QUESTION && !message->question)
		return;

	json_auto_t *event = message->kind == WATCHED_LINE
				     ? json_pack("{s:s, s:o}", "kind", "line", "text",
						 json_of_text(message->text))
				     : json_pack("{s:s, s:o, s:o}", "kind", "question", "program",
						 json_of_text(message->program), "destination",
						 json_of_text(message->text));

	json_dumpf(must_have(event), stdout, JSON_COMPACT);
	putchar('\n');
}

static void pose(struct watch *watch, const struct watch_message *message)
{
	ask_withdraw(&watch->ask, "(answered elsewhere)");
	print_held(watch);
	watch->question = message->question;
	if (!message->question ||
	    ask_begin(&watch->ask, &watch->no_guest, message->program, message->text))
		return;

	scoped_free char *wording = ask_wording(message->program, message->text);
	scoped_free char *word = escape_shell_word(message->text);
	scoped_free char *line = text_format("%s Say yes with: cordon allow %s --allow-net %s",
					     wording, watch->remote.name, word);

	text_list_add(&watch->held, escape_text(line));
}

/* Returns false once the sandbox has ended. */
static bool hear(struct watch *watch)
{
	struct watch_message message = {0};

	if (seqpacket_receive(watch->remote.socket, &message, sizeof(message), NULL, 0) <= 0)
		return false;
	if (message.kind == WATCHED_START)
		watch->has_started = true;
	else if (watch->json)
		print_as_json(&message);
	else if (message.kind == WATCHED_QUESTION)
		pose(watch, &message);
	else
		text_list_add(&watch->held, escape_text(message.text));
	return true;
}

/* They are caught so that a prompt can restore the terminal. Returns one that ends, or 0. */
static int take_signals(struct watch *watch)
{
	struct caught_signal caught;

	while (signals_next(watch->signals, &caught))
		if (caught.number == SIGTSTP && !watch->ask.is_open)
			signals_suspend(false, NEVER);
		else if (caught.number != SIGTSTP && caught.number != SIGCONT &&
			 caught.number != SIGWINCH)
			return caught.number;
	return 0;
}

/* Returns the signal that ended it, or 0 at the sandbox's end. */
static int follow(struct watch *watch)
{
	int signal = 0;

	while (signal == 0 && !ferror(stdout)) {
		struct pollfd watches[3] = {{watch->remote.socket.raw, POLLIN, 0},
					    {watch->signals.raw, POLLIN, 0}};
		bool is_yes = false;

		poll(watches, ARRAY_LENGTH(watches),
		     clock_until(ask_watch(&watch->ask, &watches[2])));
		if (ask_advance(&watch->ask, &is_yes))
			seqpacket_send(watch->remote.socket,
				       &(struct watch_answer){watch->question, is_yes},
				       sizeof(struct watch_answer), NULL, 0);
		if (watches[0].revents && !hear(watch))
			break;
		print_held(watch);
		if (watches[1].revents)
			signal = take_signals(watch);
	}
	return signal;
}

static int attach(struct watch *watch, const char *name, struct problem *problem)
{
	const bool can_answer = !watch->json && isatty(STDIN_FILENO) &&
				ask_open(&watch->ask, &(struct problem){0}) == 0;
	int err = remote_connect_to_running(&watch->remote, name, problem);

	if (err == 0 && (err = signals_catch(&watch->signals)) < 0)
		problem_set(problem, err, "cannot catch signals: %s; check 'ulimit -n'",
			    strerror(-err));
	if (err < 0)
		return err;
	return remote_request(&watch->remote,
			      (struct control_request){.kind = can_answer ? CONTROL_WATCH_AND_ANSWER
									  : CONTROL_WATCH},
			      NULL, problem);
}

static int watch_main(char **argv)
{
	struct watch watch = {.remote = REMOTE_NONE,
			      .signals = HOST_FD_NONE,
			      .no_guest = TERMINAL_NONE,
			      .ask = ASK_NONE};
	scoped_list names = {0};
	struct problem problem = {0};
	int status;
	int signal = 0;

	if (!command_parse_mixed(&watch_command, argv, &watch, &names, &status))
		return status;
	if (names.count > 1)
		problem_set(&problem, -EINVAL, "the usage is: cordon watch %s",
			    watch_command.usage);
	else if (attach(&watch, names.count ? names.items[0] : NULL, &problem) == 0 &&
		 (signal = follow(&watch)) == 0 && !watch.has_started)
		problem_set(&problem, -EPIPE,
			    "sandbox %s did not answer; it has ended, or has too many watchers, or "
			    "is of another version of cordon",
			    watch.remote.name);
	ask_close(&watch.ask);
	print_held(&watch);
	host_fd_close(&watch.signals);
	remote_close(&watch.remote);
	if (problem.text[0])
		say("%s", problem.text);
	return problem.text[0] ? STATUS_FAILED : signal ? STATUS_SIGNAL_BASE + signal : 0;
}

const struct command watch_command = {
	.name = "watch",
	.summary = "follow a running sandbox's denials, and answer its questions",
	.main = watch_main,
	.usage = "[NAME] [--json]",
	.description =
		"Prints the lines that cordon has had for the sandbox so far, and then each new\n"
		"one, until the sandbox ends. In a terminal, it also asks the questions of --ask.",
	.settings = (const struct setting[]){{"json", 0, SETTING_FLAG, offsetof(struct watch, json),
					      NULL, "print each as a line of JSON"},
					     {0}},
};
