/*
 * debconf's database holds the operator's answers, so it stays hidden. But the scripts of a package
 * that is installed already fail if their questions are not in it. So a sandbox with --root gets
 * one that is made from the packages' own templates, with no answers.
 */
#include <dirent.h>
#include <string.h>

#include "base/scoped.h"
#include "base/wire.h"
#include "policy/layout/builder.h"

#define TEMPLATES "/var/lib/dpkg/info"
#define DATABASE "/var/cache/debconf"

struct database {
	struct wire_writer templates;
	struct text_list questions;
	struct text_list owners; /* the packages that share the question at that index */
};

/* Returns false if another package has brought it already. */
static bool add_question(struct database *database, const char *name, const char *package)
{
	for (size_t i = 0; i < database->questions.count; i++) {
		if (text_equal(database->questions.items[i], name)) {
			text_replace(&database->owners.items[i],
				     text_format("%s, %s", database->owners.items[i], package));
			return false;
		}
	}
	text_list_add(&database->questions, text_copy(name));
	text_list_add(&database->owners, text_copy(package));
	return true;
}

/* Translations and long descriptions are left out. An upgrade of the package brings them. */
static void add_templates(struct database *database, char *text, const char *package)
{
	static const char start[] = "Template: ";
	static const char *const kept[] = {
		"Type:", "Default:", "Choices:", "Choices-C:", "Description:"};
	struct wire_writer *out = &database->templates;
	bool is_new = false;

	for (const char *line; (line = strsep(&text, "\n"));) {
		if (text_starts(line, start)) {
			const char *name = line + strlen(start);

			is_new = add_question(database, name, package);
			if (is_new)
				wire_print(out, "%sName: %s\nOwners: %s\n", out->size ? "\n" : "",
					   name, name);
		}
		for (size_t i = 0; i < ARRAY_LENGTH(kept) && is_new; i++) {
			if (text_starts(line, kept[i]))
				wire_print(out, "%s\n", line);
		}
	}
}

static void read_packages(const struct layout *layout, struct database *database)
{
	DIR *listing = opendir(TEMPLATES);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *ending = strrchr(entry->d_name, '.');

		if (!ending || !text_equal(ending, ".templates"))
			continue;

		scoped_free char *package =
			text_format("%.*s", (int)(ending - entry->d_name), entry->d_name);
		scoped_free char *path = path_join(TEMPLATES, entry->d_name);
		scoped_free char *text = layout_read_system_file(layout, path);

		add_templates(database, text, package);
	}
	if (listing)
		closedir(listing);
}

void layout_add_debconf(struct layout *layout)
{
	const struct view_part *there = layout_part_at(layout, DATABASE);
	struct database database = {0};
	scoped_writer config = {0};

	if (!there || there->kind != VIEW_EMPTY || !text_equal(there->path, DATABASE))
		return;
	read_packages(layout, &database);
	for (size_t i = 0; i < database.questions.count; i++)
		wire_print(&config, "Name: %s\nTemplate: %s\nOwners: %s\n\n",
			   database.questions.items[i], database.questions.items[i],
			   database.owners.items[i]);
	if (config.size > 0 && !config.failed && !database.templates.failed) {
		layout_add_file(layout, DATABASE "/config.dat", config.data, config.size);
		layout_add_file(layout, DATABASE "/templates.dat", database.templates.data,
				database.templates.size);
	}
	wire_writer_free(&database.templates);
	text_list_free(&database.questions);
	text_list_free(&database.owners);
}
