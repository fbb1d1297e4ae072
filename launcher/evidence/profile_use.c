#include "launcher/evidence/profile_use.h"

#include <string.h>

#include "arch/syscalls.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "protocol/trace_record.h"
#include "syscalls/profile/text.h"

enum {
	MOST_TOLD = 6
};

bool profile_use_note_refusal(struct profile_use *use, const struct supervisor_event *event)
{
	const int number = syscall_number_of(event->object);

	if (!use->is_known || number < 0 || use->profile.has[number] ||
	    !syscall_reaches_kernel(&syscall_table[number]))
		return false;
	use->refused[number] = true;
	if (!event->is_for_log)
		text_list_add(&use->untold,
			      text_format("%s called %s", event->program, event->object));
	return true;
}

void profile_use_note_call(struct profile_use *use, struct wire_reader tail)
{
	const void *bytes = wire_get_raw(&tail, sizeof(struct trace_record));
	struct trace_record record;

	if (!use->learns || !bytes)
		return;
	memcpy(&record, bytes, sizeof(record));
	if (record.kind == RECORD_ENTERED && record.number >= 0 && record.number < SYSCALL_LIMIT)
		use->made[record.number] = true;
}

/* A timer is of no use without the calls that set and delete it. */
static bool is_wanted(const struct profile_use *use, int number)
{
	const char *name = syscall_table[number].name;

	if (use->profile.has[number] || !syscall_reaches_kernel(&syscall_table[number]))
		return false;
	return use->refused[number] ||
	       (use->refused[SYS_timer_create] && text_starts(name, "timer_")) ||
	       (use->refused[SYS_timerfd_create] && text_starts(name, "timerfd_")) ||
	       (use->refused[SYS_mlock] && number == SYS_munlock);
}

static char *format_widened(const struct profile_use *use)
{
	struct syscall_profile wider = use->profile;

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		wider.has[number] |= is_wanted(use, number);
	return profile_format(&wider);
}

static char *describe_remedy(const struct profile_use *use)
{
	scoped_free char *names = use->file ? text_copy("") : format_widened(use);

	for (int number = 0; use->file && number < SYSCALL_LIMIT; number++)
		if (is_wanted(use, number))
			text_replace(&names, text_format("%s%s%s", names, *names ? ", " : "",
							 syscall_table[number].name));

	scoped_free char *word = escape_shell_word(use->file ?: names);

	return use->file ? text_format("allow %s in %s", names, word)
			 : text_format("run it with --syscalls %s", word);
}

/* The latest are the likeliest cause. */
void profile_use_tell(struct profile_use *use)
{
	const size_t count = use->untold.count;

	if (count == 0)
		return;

	scoped_free char *calls = text_copy("");
	scoped_free char *remedy = describe_remedy(use);

	for (size_t i = count > MOST_TOLD ? count - MOST_TOLD : 0; i < count; i++)
		text_replace(&calls, text_format("%s%s, ", calls, use->untold.items[i]));
	say("%swhich --syscalls refuses; if that is why it failed, %s", calls, remedy);
	text_list_free(&use->untold);
	use->untold = (struct text_list){0};
}

/* Takes `text`. */
static json_t *json_of_owned(char *text)
{
	json_t *string = json_string(text);

	free(text);
	return string;
}

json_t *json_of_profile_use(const struct profile_use *use)
{
	if (!use->is_known)
		return json_null();

	const struct syscall_profile least = profile_narrowest(&use->profile, use->made);
	json_t *refused = json_array();

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		if (use->refused[number])
			json_array_append_new(refused, json_string(syscall_table[number].name));
	return json_pack("{s:o, s:i, s:o, s:o*, s:o*}", "profile",
			 json_of_owned(profile_format(&use->profile)), "count",
			 (int)profile_count(&use->profile), "refused", refused, "remedy",
			 json_array_size(refused) ? json_of_owned(format_widened(use)) : NULL,
			 "narrowest", use->learns ? json_of_owned(profile_format(&least)) : NULL);
}

void profile_use_free(struct profile_use *use)
{
	free(use->file);
	text_list_free(&use->untold);
}
