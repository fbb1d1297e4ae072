#include "trace/times.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#include "base/monotonic.h"
#include "base/scoped.h"
#include "base/text.h"

enum {
	NS_PER_SECOND = 1000000000
};

void times_begin(struct trace_times *times)
{
	tzset();
	times->epoch_offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
}

static unsigned microseconds_of(uint64_t time)
{
	return (unsigned)(time % NS_PER_SECOND / 1000);
}

static char *format_seconds(int width, uint64_t time)
{
	return text_format("%*" PRIu64 ".%06u", width, time / NS_PER_SECOND, microseconds_of(time));
}

static char *format_absolute(unsigned precision, uint64_t since_epoch)
{
	const time_t seconds = (time_t)(since_epoch / NS_PER_SECOND);
	struct tm parts = {0};
	char text[32] = "";

	if (precision > 2)
		return format_seconds(0, since_epoch);
	localtime_r(&seconds, &parts);
	strftime(text, sizeof(text), "%T", &parts);
	return precision == 2 ? text_format("%s.%06u", text, microseconds_of(since_epoch))
			      : text_copy(text);
}

char *times_line_prefix(struct trace_times *times, uint64_t time)
{
	const uint64_t gap = times->previous ? time - MIN(time, times->previous) : 0;
	scoped_free char *relative = times->is_relative ? format_seconds(6, gap) : NULL;
	scoped_free char *absolute =
		times->precision ? format_absolute(times->precision, time + times->epoch_offset)
				 : NULL;

	times->previous = time;
	if (absolute && relative)
		return text_format("%s (+%s) ", absolute, relative);
	if (absolute || relative)
		return text_format("%s ", absolute ? absolute : relative);
	return text_copy("");
}

char *times_line_suffix(const struct trace_times *times, uint64_t duration)
{
	scoped_free char *seconds = times->shows_durations ? format_seconds(0, duration) : NULL;

	return seconds ? text_format(" <%s>", seconds) : text_copy("");
}

char *times_for_json(const struct trace_times *times, uint64_t time)
{
	const uint64_t since_epoch = time + times->epoch_offset;
	const time_t seconds = (time_t)(since_epoch / NS_PER_SECOND);
	struct tm parts = {0};
	char text[32] = "";

	gmtime_r(&seconds, &parts);
	strftime(text, sizeof(text), "%FT%T", &parts);
	return text_format("%s.%06uZ", text, microseconds_of(since_epoch));
}
