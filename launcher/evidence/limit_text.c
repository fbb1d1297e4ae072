#include "launcher/evidence/limit_text.h"

#include <inttypes.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/duration.h"
#include "cli/size.h"

static const struct {
	const char *name;
	const char *subject;
} kinds[LIMIT_KINDS] = {
	[LIMIT_NONE] = {"none", ""},
	[LIMIT_CPU_TIME] = {"cpu-time", "CPU time"},
	[LIMIT_MEMORY] = {"memory", "memory"},
	[LIMIT_PIDS] = {"pids", "processes and threads"},
	[LIMIT_DISK] = {"disk", "disk space"},
	[LIMIT_INODES] = {"inodes", "files"},
	[LIMIT_OUTPUT] = {"max-output", "output"},
};

const char *limit_name(enum limit_kind kind)
{
	return kinds[kind].name;
}

static char *spell(const struct limits *limits, enum limit_kind kind)
{
	if (kind == LIMIT_CPU_TIME)
		return duration_format(limits->cpu_time);
	if (kind == LIMIT_PIDS || kind == LIMIT_INODES)
		return text_format("%" PRIu64, kind == LIMIT_PIDS ? limits->pids : limits->inodes);
	return size_format(kind == LIMIT_MEMORY ? limits->memory
			   : kind == LIMIT_DISK ? limits->disk
						: limits->output);
}

char *limit_describe_kill(const struct limits *limits, const char *victim)
{
	scoped_free char *value = spell(limits, LIMIT_MEMORY);

	return text_format(
		"killed %s for memory past the limit of %s; raise --memory to allow more", victim,
		value);
}

char *limit_describe(const struct limits *limits, enum limit_kind kind, bool ended)
{
	if (kind == LIMIT_HOST_DISK)
		return text_format(
			"%s, because the host's disk is nearly full; make room there, or "
			"set CORDON_STATE_DIR to a larger one",
			ended ? "killed the sandbox" : "refused more disk space");

	scoped_free char *value = spell(limits, kind);

	if (kind == LIMIT_PIDS && limits->pids == MOST_PIDS)
		return text_format("refused more processes and threads at the limit of %s, the "
				   "most that --pids allows",
				   value);

	const char *killed =
		kind == LIMIT_OUTPUT ? "killed the command for" : "killed the sandbox for";

	return text_format("%s %s %s the limit of %s; raise --%s to allow more",
			   ended ? killed : "refused more", kinds[kind].subject,
			   ended ? "past" : "at", value, kinds[kind].name);
}

static json_t *count_or_null(uint64_t value)
{
	return value ? json_integer((json_int_t)value) : json_null();
}

static json_t *seconds_or_null(uint64_t milliseconds)
{
	return milliseconds ? json_real((double)milliseconds / 1000) : json_null();
}

json_t *json_of_limits(const struct limits *limits, uint64_t timeout)
{
	return json_pack(
		"{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "timeout_seconds",
		seconds_or_null(timeout), "cpu_seconds", seconds_or_null(limits->cpu_time), "cpus",
		count_or_null(limits->cpus), "memory_bytes", count_or_null(limits->memory), "pids",
		count_or_null(limits->pids), "disk_bytes", count_or_null(limits->disk), "inodes",
		count_or_null(limits->inodes), "output_bytes", count_or_null(limits->output));
}
