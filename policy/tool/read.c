/*
 * A policy is two levels deep, so the events are taken one by one and the first that does not fit
 * ends the reading. No nesting and no alias is ever expanded.
 */
#include "policy/tool/read.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>
#include <yaml.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/suggest.h"
#include "policy/tool/json_source.h"
#include "policy/values.h"
#include "protocol/policy_values.h"

#define QUOTING "quote a value that starts with @, *, &, ! or %%, or has ': ' in it"

enum {
	MOST_BYTES = 1 << 20,
	MOST_VALUES = 20000,
};

struct reader {
	const char *path;
	const char *directory; /* where relative paths start */
	const char *home;
	const char *bytes;
	yaml_parser_t parser;
	yaml_event_t event;
	size_t line;
	size_t values;
	struct text_list keys;
	struct wire_writer *out;
	struct problem *problem;
};

__attribute__((format(printf, 2, 3))) static int refuse(struct reader *reader, const char *format,
							...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return problem_set(reader->problem, -EINVAL, "%s:%zu: %s", reader->path, reader->line,
			   text);
}

static int refuse_syntax(struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *fault = parser->problem ? parser->problem : "out of memory";

	if (parser->error == YAML_READER_ERROR) {
		reader->line = 1;
		for (size_t i = 0; i < parser->problem_offset; i++)
			reader->line += reader->bytes[i] == '\n';
		return refuse(reader, "%s; save the file as UTF-8 text", fault);
	}
	reader->line = parser->problem_mark.line + 1;
	return refuse(reader, "not YAML: %s; indent with spaces, and " QUOTING, fault);
}

static const char *scalar(const struct reader *reader)
{
	return (const char *)reader->event.data.scalar.value;
}

static bool is_at(const struct reader *reader, yaml_event_type_t type)
{
	return reader->event.type == type;
}

static bool is_null(const struct reader *reader)
{
	return is_at(reader, YAML_SCALAR_EVENT) &&
	       reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       (!*scalar(reader) || strcasecmp(scalar(reader), "null") == 0);
}

static int advance(struct reader *reader)
{
	const yaml_event_t *event = &reader->event;

	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event))
		return refuse_syntax(reader);
	reader->line = event->start_mark.line + 1;
	if (is_at(reader, YAML_ALIAS_EVENT) ||
	    (is_at(reader, YAML_SCALAR_EVENT) &&
	     (event->data.scalar.tag || event->data.scalar.anchor)))
		return refuse(reader, "a policy has no aliases, anchors or tags; " QUOTING);
	if (is_at(reader, YAML_SCALAR_EVENT) && strlen(scalar(reader)) != event->data.scalar.length)
		return refuse(reader, "a value holds a NUL character; remove it");
	return 0;
}

const char *read_truth(const char *text)
{
	static const char *const spellings[] = {"true", "false", "yes", "no", "on", "off"};

	for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
		if (strcasecmp(text, spellings[i]) == 0)
			return spellings[i % 2];
	return NULL;
}

static int put_value(struct reader *reader, const struct setting *setting, const char *text)
{
	scoped_free char *place = text_format("%s:%zu", reader->path, reader->line);
	scoped_free char *value = setting_anchor(setting, text, reader->directory, reader->home);

	if (++reader->values > MOST_VALUES)
		return refuse(reader, "a policy has at most %d values; use wildcards or ranges",
			      MOST_VALUES);
	policy_value_put(reader->out, &(struct policy_value){place, setting->name, value});
	return 0;
}

static int read_scalar(struct reader *reader, const struct setting *setting)
{
	if (!is_at(reader, YAML_SCALAR_EVENT))
		return setting_is_list(setting)
			       ? refuse(reader, "'%s' takes a list of %s; " QUOTING, setting->name,
					setting->value_name)
			       : refuse(reader, "'%s' takes a single value; write '%s: %s'",
					setting->name, setting->name,
					setting->value_name ? setting->value_name : "true");
	if (is_null(reader))
		return refuse(reader, "'%s' has an empty value; give one, or remove the line",
			      setting->name);
	/* To YAML it means nothing, and to a shell the whole home. */
	if (text_equal(scalar(reader), "~"))
		return refuse(reader,
			      "'~' is ambiguous; write ~/ for your home, or remove the line");
	if (setting->kind != SETTING_FLAG)
		return put_value(reader, setting, scalar(reader));

	const char *truth = read_truth(scalar(reader));

	return truth ? put_value(reader, setting, truth)
		     : refuse(reader, "'%s' cannot be '%.100s'; write true or false", setting->name,
			      scalar(reader));
}

/* With no value, the variable is passed. */
static int read_variable(struct reader *reader, const struct setting *setting)
{
	if (!is_at(reader, YAML_SCALAR_EVENT) || strchr(scalar(reader), '='))
		return refuse(reader, "this is not the name of a variable; write 'NAME: VALUE'");

	scoped_free char *variable = text_copy(scalar(reader));
	int err = advance(reader);

	if (err < 0)
		return err;
	if (!is_at(reader, YAML_SCALAR_EVENT))
		return refuse(reader, "the value of %.100s is not text; put it in quotes",
			      variable);
	if (!is_null(reader))
		text_replace(&variable, text_format("%s=%s", variable, scalar(reader)));
	return put_value(reader, setting, variable);
}

static int read_items(struct reader *reader, const struct setting *setting, yaml_event_type_t end,
		      int (*read_item)(struct reader *, const struct setting *))
{
	int err = advance(reader);

	while (err == 0 && !is_at(reader, end)) {
		err = read_item(reader, setting);
		if (err == 0)
			err = advance(reader);
	}
	return err;
}

static int read_value(struct reader *reader, const struct setting *setting)
{
	if (setting_is_list(setting) && is_null(reader))
		return 0;
	if (setting_is_list(setting) && is_at(reader, YAML_SEQUENCE_START_EVENT))
		return read_items(reader, setting, YAML_SEQUENCE_END_EVENT, read_scalar);
	if (setting->kind == SETTING_VARIABLES && is_at(reader, YAML_MAPPING_START_EVENT))
		return read_items(reader, setting, YAML_MAPPING_END_EVENT, read_variable);
	return read_scalar(reader, setting);
}

static int refuse_key(struct reader *reader, const char *key)
{
	scoped_free char *plain = text_copy(key + strspn(key, "-"));
	struct suggestion suggestion = {.typed = plain};

	for (char *letter = plain; *letter; letter++)
		*letter = *letter >= 'A' && *letter <= 'Z' ? (char)(*letter - 'A' + 'a') : *letter;
	for (const struct setting *setting = policy_settings; setting->name; setting++)
		suggestion_offer(&suggestion, setting->name);
	if (suggestion.best)
		return refuse(reader, "unknown key '%s'; did you mean '%s'?", key, suggestion.best);
	return refuse(reader,
		      "unknown key '%.100s'; keys are the long options of 'cordon run --help'",
		      key);
}

static int read_pair(struct reader *reader, const struct setting *unused)
{
	(void)unused;
	if (!is_at(reader, YAML_SCALAR_EVENT))
		return refuse(reader, "a key must be the name of an option, such as allow-net");

	const struct setting *setting = setting_find(policy_settings, scalar(reader));

	if (!setting)
		return refuse_key(reader, scalar(reader));
	if (setting->offset == offsetof(struct policy, files))
		return refuse(reader, "a policy cannot include another; give --policy twice");
	if (text_list_has(&reader->keys, setting->name))
		return refuse(reader, "'%s' is given twice; merge the two", setting->name);
	text_list_add(&reader->keys, text_copy(setting->name));

	int err = advance(reader);

	return err < 0 ? err : read_value(reader, setting);
}

static int read_stream(struct reader *reader)
{
	int err = 0;

	while (err == 0 && !is_at(reader, YAML_STREAM_END_EVENT)) {
		if (is_at(reader, YAML_MAPPING_START_EVENT) && reader->keys.count > 0)
			return refuse(reader, "a second document starts; merge the two");
		if (is_at(reader, YAML_SEQUENCE_START_EVENT) ||
		    (is_at(reader, YAML_SCALAR_EVENT) && !is_null(reader)))
			return refuse(reader, "a policy is made of 'key: value' lines; write, for "
					      "example, 'timeout: 10m'");
		if (is_at(reader, YAML_MAPPING_START_EVENT))
			err = read_items(reader, NULL, YAML_MAPPING_END_EVENT, read_pair);
		if (err == 0)
			err = advance(reader);
	}
	return err;
}

static int parse(struct reader *reader, size_t size)
{
	must_have(yaml_parser_initialize(&reader->parser) ? reader : NULL);
	yaml_parser_set_input_string(&reader->parser, (const unsigned char *)reader->bytes, size);

	int err = read_stream(reader);

	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	text_list_free(&reader->keys);
	return err;
}

/* A pipe has no directory, so there it is the current one. */
static char *directory_of(const char *path)
{
	scoped_free char *beside = text_format("%.*s", (int)(basename(path) - path), path);
	scoped_resolution resolution = {0};

	path_resolve(beside, &resolution);
	if (text_equal(resolution.end, "/dev") || path_within(resolution.end, "/proc")) {
		resolution_free(&resolution);
		path_resolve(".", &resolution);
	}
	return move_pointer(&resolution.end);
}

int read_policy_file(const char *path, const char *home, struct wire_writer *out,
		     struct problem *problem)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	scoped_free char *directory = directory_of(path);
	int err = text_equal(path, "/dev/stdin") ? host_fd_duplicate((struct host_fd){0}, &file)
						 : host_fd_open(path, O_RDONLY, &file);
	const ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_BYTES, &bytes);

	if (size == -EFBIG)
		return problem_set(
			problem, -EFBIG,
			"--policy '%s' is larger than 1 MiB, too much for a policy; check "
			"that it is the right file",
			path);
	if (size < 0)
		return problem_set(problem, (int)size,
				   "cannot read --policy '%s': %s; name a YAML file", path,
				   strerror((int)-size));

	scoped_writer yaml = {0};

	err = json_source_to_yaml(path, bytes, (size_t)size, &yaml, problem);
	if (err < 0)
		return err;

	struct reader reader = {.path = path,
				.directory = directory,
				.home = home,
				.bytes = (const char *)yaml.data,
				.out = out,
				.problem = problem};

	return parse(&reader, yaml.size);
}
