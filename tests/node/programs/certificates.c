#include "tests/node/programs/certificates.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/toml/toml.h"

/* Where each server is told of the three files for its status port: config keys, or flags. */
static const struct {
    const char *program, *names[3];
    bool asks_client;
} servers[] = {
    {"/pd-server", {"security.cacert-path", "security.cert-path", "security.key-path"}, true},
    {"/tikv-server", {"security.ca-path", "security.cert-path", "security.key-path"}, true},
    {"/tidb-server", {"security.cluster-ssl-ca", "security.cluster-ssl-cert", "security.cluster-ssl-key"}, true},
    {"/tiflash", {"security.ca_path", "security.cert_path", "security.key_path"}, true},
    {"/cdc", {"--ca=", "--cert=", "--key="}, true},
    {"/tiproxy",
     {"security.server-http-tls.ca", "security.server-http-tls.cert", "security.server-http-tls.key"},
     false},
};

static bool named_files_exist(const Toml *value, Error *err)
{
    EACH (entry, value->entries)
        if (!named_files_exist(entry->value, err))
            return false;
    bool is_file = text_ends_with(value->text, ".crt") || text_ends_with(value->text, ".key");
    return !is_file || access(value->text, R_OK) == 0 || failed(err, "cannot read %s", value->text);
}

static const char *setting(Texts words, const Toml *config, const char *name)
{
    const Toml *value = toml_get(config, name);

    EACH (word, words)
        if (text_after(*word, name))
            return text_after(*word, name);
    return value ? value->text : NULL;
}

bool read_certificates(Texts words, cJSON *message, Error *err)
{
    static const char *const parts[] = {"ca", "certificate", "key"};
    const char *text = text_or(tree_text(TREE_AT(message, "config")), "");
    Toml *config;

    if (!toml_parse(text, strlen(text), &config, err) || !named_files_exist(config, err))
        return false;
    for (size_t i = 0; i < COUNT(servers); i++) {
        if (!text_ends_with(words.items[0], servers[i].program) ||
            text_empty(setting(words, config, servers[i].names[1])))
            continue;
        for (size_t part = 0; part < COUNT(parts); part++) {
            Buf pem = {0};

            if (!file_read(text_or(setting(words, config, servers[i].names[part]), ""), 16 * KIB, &pem, err))
                return false;
            tree_set(message, parts[part], STR(buf_text(&pem)));
        }
        tree_set(message, "asksClient", BOOL(servers[i].asks_client));
    }
    const char *scheme = TREE_AT(message, "key") ? "http://" : "https://";
    EACH (word, words)
        if (text_contains(*word, scheme))
            return failed(err, "%s does not agree with the security settings", *word);
    return true;
}
