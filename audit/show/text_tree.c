#include "audit/show/text_tree.h"

#include <string.h>
#include <sys/param.h>

#include "audit/log/shown.h"

enum {
	DEEPEST_INDENT = 20,
	MOST_FILES = 5,
	MOST_HOSTS = 20,
};

/* Processes go by their numbers, and moments by their index plus one. 0 is the top, or nothing. */
struct node {
	size_t parent;
	size_t first_child;
	size_t next_sibling;
	size_t first_moment;
};

struct tree {
	const struct story *story;
	struct node *nodes;
	size_t *next_moment;
	size_t width;
	FILE *out;
};

/* Backwards, so that each list is in order. */
static void link_all(struct tree *tree)
{
	const struct story *story = tree->story;

	for (size_t number = story->processes.listed.count; number > 0; number--) {
		const struct process *parent = story->processes.listed.items[number - 1]->parent;
		struct node *node = &tree->nodes[number];

		node->parent = parent ? parent->number : 0;
		node->next_sibling = tree->nodes[node->parent].first_child;
		tree->nodes[node->parent].first_child = number;
	}
	for (size_t number = story->timeline.moments.count; number > 0; number--) {
		struct node *node = &tree->nodes[story->timeline.moments.items[number - 1].process];

		tree->next_moment[number] = node->first_moment;
		node->first_moment = number;
	}
}

/* Those of one process. Each subject has room of its own, so that files cannot crowd out hosts. */
struct chosen {
	size_t count;
	const char *texts[MOST_HOSTS];
};

/* Two connections to one host differ only by the counts in their brackets. */
static size_t gist_length(const char *text)
{
	const char *brackets = strstr(text, " (");

	return brackets ? (size_t)(brackets - text) : strlen(text);
}

static bool choose(struct chosen *chosen, size_t most, const char *text)
{
	const size_t length = gist_length(text);

	if (chosen->count == most)
		return false;
	for (size_t i = 0; i < chosen->count; i++) {
		if (gist_length(chosen->texts[i]) == length &&
		    memcmp(chosen->texts[i], text, length) == 0)
			return false;
	}
	chosen->texts[chosen->count++] = text;
	return true;
}

static void put_moments(const struct tree *tree, const struct process *process, int indent)
{
	struct chosen chosen[EVENT_CLASSES] = {0};
	uint64_t files = 0;
	uint64_t others = 0;

	for (size_t at = tree->nodes[process->number].first_moment; at;
	     at = tree->next_moment[at]) {
		const struct moment *moment = &tree->story->timeline.moments.items[at - 1];
		const enum event_class class = moment->finding	    ? CLASS_FINDING
					       : moment->is_request ? CLASS_OTHER
								    : moment->class;

		if (class == CLASS_PROCESS)
			continue;
		if (!choose(&chosen[class],
			    class == CLASS_FILE || class == CLASS_OTHER ? MOST_FILES : MOST_HOSTS,
			    moment->text)) {
			others += moment->class != CLASS_FILE;
			continue;
		}
		files += moment->class == CLASS_FILE;
		fprintf(tree->out, "%*s%c %s\n", indent, "", moment->finding ? '!' : '-',
			moment->text);
	}
	if (process->changes > files)
		fprintf(tree->out, "%*s- and %ju more change%s of files\n", indent, "",
			(uintmax_t)(process->changes - files),
			process->changes - files == 1 ? "" : "s");
	if (others > 0)
		fprintf(tree->out, "%*s- and %ju more in the timeline\n", indent, "",
			(uintmax_t)others);
}

static void put_process(const struct tree *tree, size_t number, size_t depth)
{
	const struct process *process = tree->story->processes.listed.items[number - 1];
	const int indent = 2 * (int)MIN(depth, DEEPEST_INDENT);
	scoped_free char *command =
		shown_start(process->own.command ?: "(a fork)",
			    tree->width - (size_t)indent - strlen(" [pid 4194304]"));

	fprintf(tree->out, "%*s%s [pid %lld", indent, "", command, process->pid);
	if (depth > DEEPEST_INDENT)
		fprintf(tree->out, ", %zu deep", depth);
	if (process->own.is_dropped)
		fprintf(tree->out, ", dropped as %s",
			*process->own.script ? process->own.script : process->own.path);
	if (process->signal)
		fprintf(tree->out, ", signal %d", process->signal);
	else if (process->status)
		fprintf(tree->out, ", status %d", process->status);
	fprintf(tree->out, "]\n");
	put_moments(tree, process, indent + 2);
}

/* With no recursion, since a log chooses the depth. */
void text_tree_write(const struct story *story, size_t width, FILE *out)
{
	scoped_free struct node *nodes =
		must_have(calloc(story->processes.listed.count + 1, sizeof(*nodes)));
	scoped_free size_t *next_moment =
		must_have(calloc(story->timeline.moments.count + 1, sizeof(*next_moment)));
	struct tree tree = {story, nodes, next_moment, width, out};
	size_t depth = 0;

	link_all(&tree);
	for (size_t at = nodes[0].first_child; at;) {
		put_process(&tree, at, depth);
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			depth++;
			continue;
		}
		for (; nodes[at].parent && !nodes[at].next_sibling; depth--)
			at = nodes[at].parent;
		at = nodes[at].next_sibling;
	}
}
