#include "netstack-shim/egress/broker/roots.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/x509v3.h>

#include "base/number.h"
#include "base/scoped.h"
#include "netstack-shim/egress/broker/authority.h"

/* Java ignores a certificate that lacks this attribute. */
#define JAVA_TRUSTED_USAGE "2.16.840.1.113894.746875.1.1"

struct roots {
	SSL_CTX *context;
	const char *unread; /* the host's bundle, which takes tens of milliseconds */
};

/* Returns false after the last. The caller frees `der` with OPENSSL_free(). */
static bool next_certificate(BIO *pem, uint8_t **der, long *size)
{
	const bool found = PEM_bytes_read_bio(der, size, NULL, PEM_STRING_X509, pem, NULL, NULL);

	ERR_clear_error();
	return found;
}

static size_t trust(struct roots *roots, const char *text)
{
	BIO *pem = must_have(BIO_new_mem_buf(text, -1));
	size_t count = 0;
	uint8_t *der = NULL;

	for (long size = 0; next_certificate(pem, &der, &size); OPENSSL_free(der)) {
		X509 *root = d2i_X509(NULL, &(const uint8_t *){der}, size);

		count += root && X509_STORE_add_cert(SSL_CTX_get_cert_store(roots->context), root);
		X509_free(root);
	}
	BIO_free(pem);
	return count;
}

int roots_create(const struct egress_plan *plan, struct roots **out, struct problem *problem)
{
	static const uint8_t protocol[] = "\x08http/1.1";
	struct roots *roots = *out = must_have(malloc(sizeof(*roots)));

	*roots = (struct roots){tls_context_create(TLS_client_method()), plan->host_roots};
	SSL_CTX_set_verify(roots->context, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_security_level(roots->context, 2);
	SSL_CTX_set_alpn_protos(roots->context, protocol, sizeof(protocol) - 1);
	for (size_t i = 0; i < plan->further_roots.count; i++)
		if (trust(roots, plan->further_roots.items[i]) == 0)
			return problem_set(
				problem, -EINVAL,
				"--ca-file '%s' holds no certificate; give one in PEM form",
				plan->settings.ca_files.items[i]);
	return 0;
}

static bool expect(SSL *tls, struct net_destination destination)
{
	if (!destination.name)
		return X509_VERIFY_PARAM_set1_ip_asc(
			SSL_get0_param(tls), net_address_format(destination.address, 0).text);
	SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return SSL_set1_host(tls, destination.name->text) &&
	       SSL_set_tlsext_host_name(tls, destination.name->text);
}

SSL *roots_expect(struct roots *roots, struct net_destination destination)
{
	if (roots->unread)
		trust(roots, move_pointer(&roots->unread));

	SSL *tls = must_have(SSL_new(roots->context));

	if (!expect(tls, destination))
		abort();
	SSL_set_connect_state(tls);
	return tls;
}

/* The certificate is wrapped unparsed, since this is part of every start. */
static PKCS12_SAFEBAG *make_bag(const uint8_t *der, long size, const char *alias)
{
	ASN1_TYPE *raw = d2i_ASN1_TYPE(NULL, &der, size);
	PKCS12_SAFEBAG *bag = raw ? PKCS12_item_pack_safebag(raw, ASN1_ITEM_rptr(ASN1_ANY),
							     NID_x509Certificate, NID_certBag)
				  : NULL;

	ASN1_TYPE_free(raw);
	if (bag) {
		PKCS12_add_friendlyname_asc(bag, alias, -1);
		PKCS12_add1_attr_by_txt(bag, JAVA_TRUSTED_USAGE, V_ASN1_OBJECT,
					(const void *)OBJ_nid2obj(NID_anyExtendedKeyUsage), -1);
	}
	return bag;
}

static STACK_OF(PKCS12_SAFEBAG) * make_bags(const char *text)
{
	STACK_OF(PKCS12_SAFEBAG) *bags = must_have(sk_PKCS12_SAFEBAG_new_null());
	BIO *pem = must_have(BIO_new_mem_buf(text, -1));
	uint8_t *der = NULL;

	for (long size = 0; next_certificate(pem, &der, &size); OPENSSL_free(der)) {
		PKCS12_SAFEBAG *bag =
			make_bag(der, size, decimal((uint64_t)sk_PKCS12_SAFEBAG_num(bags)).text);

		if (bag)
			sk_PKCS12_SAFEBAG_push(bags, bag);
	}
	BIO_free(pem);
	return bags;
}

void roots_put_java_store(struct wire_writer *out, const char *pem)
{
	const int unencrypted = -1;
	STACK_OF(PKCS12_SAFEBAG) *bags = make_bags(pem);
	STACK_OF(PKCS7) *safes = NULL;
	uint8_t *der = NULL;

	PKCS12_add_safe(&safes, bags, unencrypted, 0, NULL);

	PKCS12 *store = must_have(PKCS12_add_safes(must_have(safes), 0));
	const int size = i2d_PKCS12(store, &der);

	wire_put_bytes(out, must_have(der), (size_t)size);
	OPENSSL_free(der);
	PKCS12_free(store);
	sk_PKCS7_pop_free(safes, PKCS7_free);
	sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
}
