/* What the files that build a layout share. */
#pragma once

#include "policy/layout/layout.h"
#include "policy/toolchain/search.h"

struct layout_builder {
	struct layout *layout;
	const struct policy *policy;
	const char *state;
	struct problem *problem;
	struct text_list links;
	struct text_list link_texts;
	struct text_list system; /* where each system directory really is */
	struct toolchain_search toolchains;
};

/* The result lasts until the next part is added. */
struct view_part *layout_add_part(struct layout *layout, enum view_kind kind, const char *path);

/* The links on the resolution will be shown, where no other part shows them. */
void layout_note_links(struct layout_builder *builder, const struct resolution *resolution);

/* Whether the target will show `path`, once it has been added. */
bool layout_target_shows(const struct layout *layout, const char *path);

/* --image. Call it before any other part is added. */
int layout_add_image(struct layout_builder *builder);
/* Whether the image has a directory at `home` that is to be shown in place of an empty one. */
bool layout_image_has_home(const struct layout_builder *builder, const char *home);

void layout_add_name_files(struct layout *layout);

/* After --allow-read, and before the target is added. */
void layout_add_repository(struct layout_builder *builder);

/* --with. */
int layout_add_toolchains(struct layout_builder *builder);
/* Once the other options have shown what they show. */
void layout_finish_toolchains(struct layout_builder *builder);
struct toolchain_host layout_toolchain_host(const struct layout *layout);

/* --deny-read, once every part is there. */
int layout_add_deny_rules(struct layout_builder *builder);
/* Comes after those rules, which hold for its file too. */
int layout_add_dotenv(struct layout_builder *builder);

/* Adds /var and /run, where no other part lies yet. */
void layout_add_system_state(struct layout *layout);
/* For --root. It comes after the deny rules, which it respects. */
void layout_add_root_parts(struct layout *layout);
void layout_add_debconf(struct layout *layout);
/*
 * For root without --root, from whom /etc/shadow is withheld. On Debian su(1) would refuse every
 * account for that, so PAM is told to do without the file.
 */
void layout_excuse_shadow(struct layout *layout);
