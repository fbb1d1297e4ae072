#include "launcher/network/certificates.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "policy/environment.h"
#include "policy/net/rules.h"

#define CERTIFICATE_PATH "/etc/cordon-ca.pem"
#define BUNDLE_PATH "/etc/cordon-ca-bundle.pem"
#define JAVA_STORE_PATH "/etc/cordon-ca-bundle.p12"

enum {
	MOST_BYTES = 4 << 20
};

static const char *const bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
};

static const char *const java_stores[] = {
	"/etc/ssl/certs/java/cacerts",
	"/etc/pki/java/cacerts",
	"/usr/lib/jvm/*/lib/security/cacerts",
	"/opt/*/lib/security/cacerts",
};

/* For programs that bring a bundle of their own. */
static const char *const bundle_variables[] = {
	"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",    "PIP_CERT",
	"AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO",  "DENO_CERT",	 "NIX_SSL_CERT_FILE",
};

static int read_file(const char *path, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open(path, O_RDONLY, &file);
	const ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_BYTES, out);

	return size < 0 ? (int)size : 0;
}

/* Guests get a copy, so it must be a file that every user may read. */
static char *read_system_bundle(void)
{
	char *text = NULL;
	struct stat status;

	for (size_t i = 0; i < ARRAY_LENGTH(bundles); i++)
		if (stat(bundles[i], &status) == 0 && (status.st_mode & S_IROTH) &&
		    read_file(bundles[i], &text) == 0)
			return text;
	return text_copy("");
}

int certificates_gather(struct egress_plan *plan, struct problem *problem)
{
	const char *chosen = getenv("SSL_CERT_FILE");
	char *text = NULL;

	plan->system_roots = read_system_bundle();

	int err = chosen && *chosen ? read_file(chosen, &text) : 0;

	if (err < 0)
		return problem_set(problem, err,
				   "cannot read SSL_CERT_FILE '%s': %s; correct or unset it",
				   chosen, strerror(-err));
	plan->host_roots = text ? text : text_copy(plan->system_roots);
	for (size_t i = 0; i < plan->settings.ca_files.count; i++) {
		const char *path = plan->settings.ca_files.items[i];

		err = read_file(path, &text);
		if (err < 0)
			return problem_set(
				problem, err,
				"cannot read --ca-file '%s': %s; name a file of PEM certificates",
				path, strerror(-err));
		text_list_add(&plan->further_roots, text);
	}
	return 0;
}

void certificates_free(struct egress_plan *plan)
{
	free(move_pointer(&plan->system_roots));
	free(move_pointer(&plan->host_roots));
	text_list_free(&plan->further_roots);
}

static void add_file(struct layout *layout, const char *path, const void *content, size_t size)
{
	scoped_resolution resolution = {0};

	layout_route(layout, path, &resolution);
	layout_add_file(layout, resolution.end, content, size);
}

/* Covers the file that `path` leads to, if guests see it. The project's files stay as they are. */
static void cover(struct layout *layout, const char *path, const void *content, size_t size)
{
	scoped_resolution resolution = {0};

	if (layout_route(layout, path, &resolution) < 0 || !S_ISREG(resolution.mode) ||
	    !layout_shows(layout, resolution.end) ||
	    layout_part_at(layout, resolution.end)->kind == VIEW_FILE ||
	    (layout->target && path_within(resolution.end, layout->target)))
		return;
	layout_add_file(layout, resolution.end, content, size);
}

static void find_java_stores_on_path(const struct layout *layout, const char *search_path,
				     struct text_list *out)
{
	scoped_free char *copy = text_copy(search_path ? search_path : "");
	char *rest = copy;

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		scoped_free char *program = text_format("%s/java", directory);
		scoped_resolution resolution = {0};
		scoped_free char *bin = layout_route(layout, program, &resolution) == 0
						? path_parent(resolution.end)
						: NULL;

		if (bin)
			text_list_add(out, text_format("%s/../lib/security/cacerts", bin));
	}
}

/* Java's only variable for this makes every start print a line, so its files are covered. */
static void install_java_store(struct setup *setup, const void *store, size_t size)
{
	const char *home = environment_get(setup->resolved.environment.items, "JAVA_HOME");
	scoped_list paths = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(java_stores); i++) {
		glob_t found = {0};

		glob(java_stores[i], 0, NULL, &found);
		for (size_t j = 0; j < found.gl_pathc; j++)
			text_list_add(&paths, text_copy(found.gl_pathv[j]));
		globfree(&found);
	}
	if (home)
		text_list_add(&paths, text_format("%s/lib/security/cacerts", home));
	find_java_stores_on_path(&setup->resolved.layout,
				 environment_get(setup->resolved.environment.items, "PATH"),
				 &paths);
	for (size_t i = 0; i < paths.count; i++)
		cover(&setup->resolved.layout, paths.items[i], store, size);
	add_file(&setup->resolved.layout, JAVA_STORE_PATH, store, size);
}

static void suggest(struct setup *setup, const char *name, const char *value)
{
	if (!environment_get(setup->resolved.environment.items, name))
		environment_set(&setup->resolved.environment, name, value);
}

static void install_bundle(struct setup *setup, const char *system, const char *certificate)
{
	scoped_free char *bundle = text_format("%s\n%s", system, certificate);

	add_file(&setup->resolved.layout, BUNDLE_PATH, bundle, strlen(bundle));
	for (size_t i = 0; i < ARRAY_LENGTH(bundles); i++)
		cover(&setup->resolved.layout, bundles[i], bundle, strlen(bundle));
	for (size_t i = 0; i < ARRAY_LENGTH(bundle_variables); i++)
		suggest(setup, bundle_variables[i], BUNDLE_PATH);
	suggest(setup, "NODE_EXTRA_CA_CERTS", CERTIFICATE_PATH);
}

/*
 * The tools that use a preset's bucket read the system's bundle. The operator has not asked for the
 * broker, so no variable overrides a program's own settings, and an image keeps its roots.
 */
static void extend_bundles(struct layout *layout, const char *certificate)
{
	for (size_t i = 0; i < ARRAY_LENGTH(bundles); i++) {
		scoped_free char *own = layout_read_system_file(layout, bundles[i]);
		scoped_free char *bundle = own ? text_format("%s\n%s", own, certificate) : NULL;

		if (bundle)
			cover(layout, bundles[i], bundle, strlen(bundle));
	}
}

int certificates_install(const struct egress_plan *plan, struct host_fd written,
			 struct setup *setup, struct problem *problem)
{
	scoped_free char *bytes = NULL;
	const ssize_t size = lseek(written.raw, 0, SEEK_SET) < 0
				     ? -1
				     : host_fd_read_all(written, 2 * MOST_BYTES, &bytes);
	struct wire_reader in = {.next = (const uint8_t *)bytes,
				 .left = size < 0 ? 0 : (size_t)size};
	const char *certificate = wire_get_string(&in);
	size_t store_size = 0;
	const void *store = wire_get_bytes(&in, &store_size);

	if (in.failed)
		return problem_set(problem, -EBADMSG,
				   "cordon-egress gave no certificate; install cordon again");
	add_file(&setup->resolved.layout, CERTIFICATE_PATH, certificate, strlen(certificate));
	if (!net_settings_ask_for_broker(&plan->settings)) {
		extend_bundles(&setup->resolved.layout, certificate);
		return 0;
	}
	install_bundle(setup, plan->system_roots, certificate);
	install_java_store(setup, store, store_size);
	return 0;
}
