/*
 * /var and /run. Installed software keeps parts of itself there, beside the data of services, which
 * many leave readable to every user. So only what is known to belong to packages is shown.
 */
#include <dirent.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "policy/layout/builder.h"

/* In /var/lib or /var/cache. Each is made from the files of packages, by their own scripts. */
static const char *const of_packages[] = {
	"alternatives",
	"aspell",
	"ca-certificates",
	"command-not-found",
	"dictionaries-common",
	"dpkg",
	"emacsen-common",
	"fontconfig",
	"gems",
	"ghc",
	"ghostscript",
	"ieee-data",
	"ispell",
	"libreoffice",
	"locales",
	"man",
	"mecab",
	"python",
	"rpm",
	"sgml-base",
	"tex-common",
	"texmf",
	"usbutils",
	"vim",
	"xfonts",
	"xkb",
	"xml-core",
};

/* The same, where the directory above them holds other things too. */
static const char *const deeper[] = {"/var/lib/apt/extended_states", "/var/lib/pacman/local",
				     "/var/lib/php/modules"};

static const struct {
	const char *path;
	mode_t mode;
	bool has_services; /* each of them has a directory of its own there */
} empties[] = {
	{"/run", 0755, false},	     {"/run/lock", 01777, false}, {"/var/cache", 0755, true},
	{"/var/lib", 0755, true},    {"/var/log", 0755, true},	  {"/var/mail", 0755, false},
	{"/var/spool", 0755, false},
};

static const struct {
	const char *path;
	const char *text;
} links[] = {{"/var/lock", "/run/lock"}, {"/var/run", "/run"}};

/* What the operator has shown, or hidden, stays so. */
static bool is_free(const struct layout *layout, const char *path)
{
	const struct view_part *there = layout_part_at(layout, path);

	return !there || (there->kind == VIEW_EMPTY && !text_equal(there->path, path));
}

static bool is_of_packages(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(of_packages); i++) {
		if (text_equal(name, of_packages[i]))
			return true;
	}
	return false;
}

/* A service that has settings in /etc is no secret. Any other name might be. */
static void add_services(struct layout *layout, const char *directory)
{
	DIR *listing = opendir(directory);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		scoped_free char *path = path_join(directory, entry->d_name);
		scoped_free char *settings = path_join("/etc", entry->d_name);

		if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
			continue;
		if (is_of_packages(entry->d_name) && !text_equal(directory, "/var/log")) {
			if (is_free(layout, path))
				layout_add_part(layout, VIEW_SYSTEM, path);
		} else if (access(settings, F_OK) == 0 && is_free(layout, path)) {
			struct view_part *part = layout_add_part(layout, VIEW_EMPTY, path);

			part->mode = 0755;
			part->is_removable = true; /* as when its package is purged */
		}
	}
	if (listing)
		closedir(listing);
}

/* A part's path has no link in it, and some systems make links of these. */
static bool is_plain(const char *path)
{
	scoped_resolution resolution = {0};

	path_resolve(path, &resolution);
	return text_equal(resolution.end, path);
}

void layout_add_system_state(struct layout *layout)
{
	if (layout->system_root)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(empties); i++) {
		if (!is_free(layout, empties[i].path) || !is_plain(empties[i].path))
			continue;
		layout_add_part(layout, VIEW_EMPTY, empties[i].path)->mode = empties[i].mode;
		if (empties[i].has_services)
			add_services(layout, empties[i].path);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(deeper); i++) {
		if (access(deeper[i], F_OK) == 0 && is_free(layout, deeper[i]) &&
		    is_plain(deeper[i]))
			layout_add_part(layout, VIEW_SYSTEM, deeper[i]);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(links); i++) {
		if (is_free(layout, links[i].path) && !is_plain(links[i].path))
			layout_add_part(layout, VIEW_LINK, links[i].path)->link =
				text_copy(links[i].text);
	}
}
