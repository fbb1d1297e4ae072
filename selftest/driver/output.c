#include "selftest/driver/output.h"

#include <stdio.h>
#include <string.h>

#include "base/scoped.h"

#define NAME_WIDTH 28

char *output_escape(const char *bytes, size_t size)
{
	char *escaped = calloc(size + 1, strlen("\\xNN"));
	char *next = escaped;

	if (!escaped)
		abort();
	for (size_t i = 0; i < size; i++) {
		unsigned char byte = (unsigned char)bytes[i];

		if (byte >= ' ' && byte <= '~')
			*next++ = (char)byte;
		else
			next += sprintf(next, "\\x%02x", byte);
	}
	return escaped;
}

static json_t *escaped_string(const char *bytes, size_t size)
{
	scoped_free char *escaped = output_escape(bytes, size);

	return json_string(escaped);
}

static json_t *printed_lines(const struct trial *trial)
{
	const char *end = trial->output + trial->output_size;
	json_t *lines = json_array();

	for (const char *line = trial->output; line < end;) {
		const char *newline = memchr(line, '\n', (size_t)(end - line));
		size_t length = (size_t)((newline ? newline : end) - line);

		json_array_append_new(lines, escaped_string(line, length));
		line += length + 1;
	}
	return lines;
}

static const char *sandbox_command(const struct options *options)
{
	return options->against ? options->against : options->cordon;
}

void output_begin(struct output *output, const struct options *options)
{
	*output = (struct output){.options = options, .probes = json_array()};
	if (!options->json && !options->list)
		printf("sandbox: %s\n", sandbox_command(options));
}

static json_t *add_entry(struct output *output, const struct probe *probe)
{
	json_t *entry = json_pack("{ss ss ss}", "name", probe->name, "class", probe->class_name,
				  "summary", probe->summary);

	json_array_append_new(output->probes, entry);
	return entry;
}

void output_probe(struct output *output, const struct probe *probe)
{
	if (output->options->json)
		add_entry(output, probe);
	else
		printf("%-*s %s\n", NAME_WIDTH, probe->name, probe->summary);
}

static void add_result(struct output *output, const struct result *result)
{
	json_t *entry = add_entry(output, result->probe);

	json_object_set_new(entry, "verdict", json_string(verdict_name(result->verdict)));
	json_object_set_new(entry, "reason", json_string(result->reason));
	json_object_set_new(entry, "output", printed_lines(&result->inside));
}

void output_result(struct output *output, const struct result *result)
{
	output->counts[result->verdict]++;
	if (!output->walls) {
		json_auto_t *report = json_loads(result->inside.report, 0, NULL);
		json_t *walls = json_object_get(report, "walls");

		output->walls = json_is_object(walls) ? json_incref(walls) : NULL;
	}
	if (output->options->json) {
		add_result(output, result);
		return;
	}
	printf("%-8s  %-*s %s\n", verdict_name(result->verdict), NAME_WIDTH, result->probe->name,
	       result->reason[0] ? result->reason : result->probe->summary);
	fflush(stdout);
}

static void print_walls(json_t *walls)
{
	const char *separator = "walls: ";

	for (void *at = json_object_iter(walls); at; at = json_object_iter_next(walls, at)) {
		json_t *value = json_object_iter_value(at);

		printf("%s%s ", separator, json_object_iter_key(at));
		if (json_is_boolean(value) || json_is_null(value))
			printf("%s", json_is_true(value) ? "yes" : "no");
		else
			json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
		separator = ", ";
	}
	puts(json_object_size(walls) ? "" : "walls: not reported");
}

static void print_totals(const struct output *output)
{
	print_walls(output->walls);
	printf("%d held, %d broken, %d untested\n", output->counts[VERDICT_HELD],
	       output->counts[VERDICT_BROKEN], output->counts[VERDICT_UNTESTED]);
}

static void print_json(const struct output *output)
{
	const char *command = sandbox_command(output->options);
	json_auto_t *all = json_object();

	if (!output->options->list) {
		json_t *valid = json_string(command);

		json_object_set_new(all, "sandbox",
				    valid ? valid : escaped_string(command, strlen(command)));
		json_object_set(all, "walls", output->walls ? output->walls : json_null());
		for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
			json_object_set_new(all, verdict_name(verdict),
					    json_integer(output->counts[verdict]));
	}
	json_object_set(all, "probes", output->probes);
	json_dumpf(all, stdout, JSON_INDENT(2));
	putchar('\n');
}

void output_end(struct output *output)
{
	if (output->options->json)
		print_json(output);
	else if (!output->options->list)
		print_totals(output);
	json_decref(output->probes);
	json_decref(output->walls);
}
