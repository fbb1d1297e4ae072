#include "cli/json.h"

#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/masking/masking.h"

json_t *json_of_identifier(const char *text)
{
	if (!text)
		return json_null();

	scoped_free char *escaped = escape_text(text);

	return json_string(escaped);
}

json_t *json_of_text(const char *text)
{
	scoped_free char *masked = text ? mask_text(text) : NULL;

	return json_of_identifier(masked);
}

char *json_render(json_t *value)
{
	scoped_free char *text =
		must_have(json_dumps(must_have(value), JSON_INDENT(2) | JSON_REAL_PRECISION(15)));

	json_decref(value);
	return text_format("%s\n", text);
}

int json_write(struct host_fd fd, json_t *value)
{
	scoped_free char *text = json_render(value);

	return host_fd_write_all(fd, text, strlen(text));
}

void json_print(json_t *value)
{
	scoped_free char *text = json_render(value);

	fputs(text, stdout);
}

json_t *json_of_time(time_t time)
{
	char text[sizeof("1970-01-01T00:00:00Z")];
	struct tm parts;

	if (time <= 0 || !gmtime_r(&time, &parts) ||
	    !strftime(text, sizeof(text), "%FT%TZ", &parts))
		return json_null();
	return json_string(text);
}
