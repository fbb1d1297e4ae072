#include "netstack-shim/egress/broker/authority.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/scoped.h"

enum {
	DAY = 24 * 60 * 60,
	VALID_DAYS = 390, /* clients refuse more than 398 */
	SERIAL_BITS = 127,
	KEPT_LEAVES = 64,
};

struct extension {
	int id;
	const char *value;
};

struct authority {
	EVP_PKEY *key;
	X509 *certificate;
	EVP_PKEY *leaf_key;
	SSL_CTX *context;
	struct {
		char *names;
		X509 *certificate;
	} leaves[KEPT_LEAVES];
	size_t leaves_made;
};

/* With these fixed arguments, only a lack of memory makes OpenSSL fail. */
static void must(long result)
{
	if (result <= 0)
		abort();
}

static X509 *begin_certificate(const char *subject, EVP_PKEY *key)
{
	X509 *made = must_have(X509_new());
	BIGNUM *serial = must_have(BN_new());

	must(BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
	must_have(BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(made)));
	BN_free(serial);
	must(X509_set_version(made, X509_VERSION_3));
	must_have(X509_gmtime_adj(X509_getm_notBefore(made), -DAY));
	must_have(X509_gmtime_adj(X509_getm_notAfter(made), (long)VALID_DAYS * DAY));
	must(X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
					(const uint8_t *)subject, -1, -1, 0));
	must(X509_set_pubkey(made, key));
	return made;
}

static void sign(const struct authority *authority, X509 *made, const struct extension *extension)
{
	X509V3_CTX context = {0};

	must(X509_set_issuer_name(made, X509_get_subject_name(authority->certificate)));
	X509V3_set_ctx(&context, authority->certificate, made, NULL, NULL, 0);
	for (; extension->value; extension++) {
		X509_EXTENSION *encoded = must_have(
			X509V3_EXT_nconf_nid(NULL, &context, extension->id, extension->value));

		must(X509_add_ext(made, encoded, -1));
		X509_EXTENSION_free(encoded);
	}
	must(X509_sign(made, authority->key, EVP_sha256()));
}

SSL_CTX *tls_context_create(const SSL_METHOD *method)
{
	SSL_CTX *context = must_have(SSL_CTX_new(method));

	must(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF |
					     SSL_OP_CLEANSE_PLAINTEXT | SSL_OP_NO_TICKET);
	SSL_CTX_set_mode(context,
			 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_read_ahead(context, 1);
	return context;
}

static int choose_protocol(SSL *tls, const uint8_t **chosen, uint8_t *size, const uint8_t *offered,
			   unsigned offered_size, void *unused)
{
	static const uint8_t spoken[] = "\x08http/1.1\x08http/1.0";

	(void)tls;
	(void)unused;
	return SSL_select_next_proto((uint8_t **)chosen, size, spoken, sizeof(spoken) - 1, offered,
				     offered_size) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_ALERT_FATAL;
}

struct authority *authority_create(void)
{
	static const struct extension extensions[] = {
		{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
		{NID_key_usage, "critical,keyCertSign,cRLSign"},
		{NID_subject_key_identifier, "hash"},
		{0},
	};
	struct authority *authority = must_have(calloc(1, sizeof(*authority)));

	must(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL));
	authority->key = must_have(EVP_EC_gen("P-256"));
	authority->leaf_key = must_have(EVP_EC_gen("P-256"));
	authority->certificate = begin_certificate("cordon sandbox authority", authority->key);
	sign(authority, authority->certificate, extensions);
	authority->context = tls_context_create(TLS_server_method());
	SSL_CTX_set_alpn_select_cb(authority->context, choose_protocol, NULL);
	return authority;
}

char *authority_certificate(const struct authority *authority)
{
	BIO *memory = must_have(BIO_new(BIO_s_mem()));
	char *bytes = NULL;

	must(PEM_write_bio_X509(memory, authority->certificate));

	const long size = BIO_get_mem_data(memory, &bytes);
	char *text = must_have(strndup(bytes, (size_t)size));

	BIO_free(memory);
	return text;
}

static X509 *make_leaf(const struct authority *authority, const char *names)
{
	const struct extension extensions[] = {
		{NID_basic_constraints, "critical,CA:FALSE"},
		{NID_key_usage, "critical,digitalSignature"},
		{NID_ext_key_usage, "serverAuth"},
		{NID_subject_key_identifier, "hash"},
		{NID_authority_key_identifier, "keyid:always"},
		{NID_subject_alt_name, names},
		{0},
	};
	X509 *leaf = begin_certificate("cordon broker", authority->leaf_key);

	sign(authority, leaf, extensions);
	return leaf;
}

static X509 *find_leaf(struct authority *authority, const char *names)
{
	for (size_t i = 0; i < KEPT_LEAVES && authority->leaves[i].names; i++)
		if (text_equal(authority->leaves[i].names, names))
			return authority->leaves[i].certificate;

	const size_t slot = authority->leaves_made++ % KEPT_LEAVES;

	text_replace(&authority->leaves[slot].names, text_copy(names));
	X509_free(authority->leaves[slot].certificate);
	return authority->leaves[slot].certificate = make_leaf(authority, names);
}

static char *names_of(struct net_destination destination)
{
	if (destination.name)
		return text_format("DNS:%s", destination.name->text);
	return text_format("IP:%s%s", net_address_format(destination.address, 0).text,
			   net_address_is_loopback(destination.address) ? ",DNS:localhost" : "");
}

SSL *authority_impersonate(struct authority *authority, struct net_destination destination)
{
	scoped_free char *names = names_of(destination);
	SSL *tls = must_have(SSL_new(authority->context));

	must(SSL_use_certificate(tls, find_leaf(authority, names)));
	must(SSL_use_PrivateKey(tls, authority->leaf_key));
	SSL_set_accept_state(tls);
	return tls;
}
