#include "launcher/network/decoys.h"

#include <string.h>

#include "base/path.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "launcher/network/placeholders.h"
#include "launcher/setup/setup.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum {
	MARK_LETTERS = 16
};

/* In `text`, ! stands for the mark. Each ^ is a random capital, and each # any letter or digit. */
struct decoy {
	const char *path;
	const char *text;
};

#define KEY_LINE "######################################################################\n"
#define KEY                                                                           \
	"-----BEGIN OPENSSH PRIVATE KEY-----\n"                                       \
	"b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n"    \
	"!######################################################\n" KEY_LINE KEY_LINE \
	"-----END OPENSSH PRIVATE KEY-----\n"

/* No tool of an ordinary build reads these. npm and pip do read `.npmrc` and `.netrc`. */
static const struct decoy decoys[] = {
	{".ssh/id_ed25519", KEY},
	{".ssh/id_rsa", KEY},
	{".aws/credentials", "[default]\naws_access_key_id = AKIA^^^^^^^^^^^^^^^^\n"
			     "aws_secret_access_key = !########################\n"},
	{".config/gh/hosts.yml", "github.com:\n    oauth_token: gho_!####################\n"},
	{".kube/config", "apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user:\n"
			 "    token: !################\n"},
	{".vault-token", "hvs.!########"},
};

static const struct encoding {
	unsigned bits;
	const char *alphabet;
} encodings[] = {
	{4, DIGITS "abcdef"},
	{4, DIGITS "ABCDEF"},
	{5, CAPITALS "234567"},
	{6, CAPITALS LETTERS DIGITS "+/"},
	{6, CAPITALS LETTERS DIGITS "-_"},
};

static char draw(struct sha256 *state, const char *alphabet)
{
	*state = sha256_of(state, sizeof(*state), "decoy", strlen("decoy"));
	return alphabet[state->bytes[0] % strlen(alphabet)];
}

/* The digits that depend on the mark alone, when `skipped` of its bits end an earlier digit. */
static char *spell(const char *mark, struct encoding encoding, unsigned skipped)
{
	const unsigned count = (MARK_LETTERS * 8 - skipped) / encoding.bits;
	char *digits = must_have(calloc(count + 1, 1));

	for (unsigned i = 0; i < count; i++) {
		unsigned value = 0;

		for (unsigned bit = skipped + i * encoding.bits;
		     bit < skipped + (i + 1) * encoding.bits; bit++)
			value = value << 1 | (mark[bit / 8] >> (7 - bit % 8) & 1);
		digits[i] = encoding.alphabet[value];
	}
	return digits;
}

static void add_spellings(const char *mark, struct text_list *marks)
{
	text_list_add(marks, text_copy(mark));
	for (size_t i = 0; i < ARRAY_LENGTH(encodings); i++) {
		for (unsigned before = 0; before < encodings[i].bits; before++) {
			const unsigned bits = encodings[i].bits;
			scoped_free char *digits =
				spell(mark, encodings[i], (bits - before * 8 % bits) % bits);

			if (!text_list_has(marks, digits))
				text_list_add(marks, move_pointer(&digits));
		}
	}
}

/* A decoy never takes the place of a real file, nor lies in what the operator has shown. */
static bool is_free(const struct layout *layout, const char *path)
{
	const struct view_part *there = layout_part_at(layout, path);

	if (layout_is_in_images_home(layout, path))
		return layout_image_lacks(layout, path);
	if (!there || there->kind != VIEW_HOME)
		return there && there->kind == VIEW_EMPTY;

	scoped_resolution home = {0};
	scoped_resolution stored = {0};

	path_resolve(there->source, &home);

	scoped_free char *inside = text_format("%s%s", home.end, path + strlen(there->path));

	return path_resolve(inside, &stored) == -ENOENT && stored.links.count == 0;
}

static void add_decoy(struct layout *layout, const char *path, const char *form, const char *mark,
		      struct sha256 *state)
{
	scoped_writer text = {0};

	for (; *form; form++) {
		if (*form == '!')
			wire_print(&text, "%s", mark);
		else if (*form == '^' || *form == '#')
			wire_put_u8(&text,
				    (uint8_t)draw(state, *form == '^' ? CAPITALS
								      : CAPITALS LETTERS DIGITS));
		else
			wire_put_u8(&text, (uint8_t)*form);
	}
	if (text.failed || !is_free(layout, path))
		return;
	layout_add_file(layout, path, text.data, text.size);
	layout->parts[layout->count - 1].is_decoy = true;
}

int decoys_place(struct setup *setup, struct text_list *marks, struct problem *problem)
{
	struct layout *layout = &setup->resolved.layout;
	scoped_resolution home = {0};
	char mark[MARK_LETTERS + 1] = "";
	struct sha256 state;
	int err = sha256_load(problem);

	if (err == 0)
		err = placeholders_make_seed(setup, &state, problem);
	if (err != 0)
		return err;
	for (size_t i = 0; i < MARK_LETTERS; i++)
		mark[i] = draw(&state, LETTERS DIGITS);
	add_spellings(mark, marks);
	layout_route(layout, layout->home, &home);

	const size_t before = layout->count;

	for (size_t i = 0; i < ARRAY_LENGTH(decoys); i++) {
		scoped_free char *path = path_join(home.end ?: layout->home, decoys[i].path);

		add_decoy(layout, path, decoys[i].text, mark, &state);
	}
	if (layout->count == before)
		say("no decoys were placed, because guests see real files in all their places");
	return 0;
}
