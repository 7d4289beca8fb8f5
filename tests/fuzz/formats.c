/* The properties of formats and of single values. Where cJSON or libc reads the same thing, it is the oracle. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "api/version.h"
#include "api/window.h"
#include "base/cron.h"
#include "base/encode.h"
#include "base/json/yaml.h"
#include "base/phrasebook.h"
#include "base/toml/toml.h"
#include "cli/terminal/flags.h"
#include "kube/selector.h"
#include "kube/syntax.h"
#include "storage/xml.h"
#include "tests/fuzz/targets.h"
#include "tidb/tso.h"

const char *unterminated(const char *text, size_t size)
{
    return memcpy(arena_alloc_unzeroed(size), text, size);
}

bool is_utf8_text(const char *text)
{
    const char *end = text + strlen(text);

    for (size_t length; text < end && (length = utf8_length(text, end)) > 0;)
        text += length;
    return text == end;
}

static void assert_read_alike(Json ours, const cJSON *theirs)
{
    const cJSON *child = theirs->child;

    assert_int_equal(json_type(ours) == JSON_OBJECT, cJSON_IsObject(theirs));
    assert_int_equal(json_true(ours), cJSON_IsTrue(theirs));
    assert_int_equal(json_present(ours), !cJSON_IsNull(theirs));
    if (cJSON_IsString(theirs))
        assert_true(text_equal(json_text(ours), theirs->valuestring) && json_is(ours, theirs->valuestring));
    if (cJSON_IsNumber(theirs))
        assert_true(strtod(json_source(ours), NULL) == theirs->valuedouble);
    assert_int_equal(json_count(ours), cJSON_GetArraySize(theirs));
    for (JsonWalk member = json_walk(ours); child && json_next(&member); child = child->next) {
        assert_true(!member.keyed || json_is(member.key, child->string));
        assert_read_alike(member.value, child);
    }
}

void json_holds(const char *text, size_t size)
{
    const cJSON *theirs = cJSON_ParseWithLength(text, size);
    Json ours;
    Error err;

    /* cJSON is lenient in what it reads, but what it prints is JSON. */
    const char *printed = tree_print(theirs);
    if (is_utf8_text(printed) && !json_check(printed, strlen(printed), &ours, &err))
        assert_contains(err.message, "limit of 100 levels");

    if (!json_check(unterminated(text, size), size, &ours, &err)) {
        assert_contains(err.message, size ? ", at line " : "empty");
        return;
    }
    assert_true(json_same(ours, json_of(tree_print(tree_from(ours)))));
    /* cJSON cuts a string at \u0000, and refuses half a surrogate pair or a long number. */
    if (!theirs)
        assert_true(flag_matches("\\\\u[dD]|[-+.0-9eE]{63}", text));
    else if (!text_contains(text, "\\u0000"))
        assert_read_alike(ours, theirs);
}

void yaml_holds(const char *text, size_t size)
{
    YamlDocuments documents = {0};
    Error err;

    if (!yaml_read(unterminated(text, size), size, &documents, &err)) {
        assert_true(text_contains(err.message, ", at line ") || text_contains(err.message, "the limit of"));
        return;
    }
    EACH (document, documents) {
        const char *json = json_source(document->json), *as_yaml = text_format("--- %s", json);
        JsonList again = {0};

        JSON_EACH (member, json_of(json))
            assert_in_range(yaml_line(document, (Json){document->json.at + (member.value.at - json), 1}), 1, size + 1);
        /* Short JSON in ASCII is YAML too. A text that was JSON kept its spelling, and -0 is an integer. */
        if (document->marks.count > 0 && strlen(json) < KIB && !flag_matches("[^ -~]|-0", json)) {
            assert_true(yaml_to_json(as_yaml, strlen(as_yaml), &again, NULL));
            assert_true(json_same(again.items[0], document->json));
        }
    }
}

void toml_holds(const char *text, size_t size)
{
    Toml *tree, *again;
    Json map;
    Error err;

    if (json_check(text, size, &map, NULL) ? !toml_from_json(map, &tree, &err)
                                           : !toml_parse(unterminated(text, size), size, &tree, &err)) {
        assert_true(is_utf8_text(err.message));
        return;
    }
    const char *written = toml_write(tree);

    if (!toml_parse(written, strlen(written), &again, &err))
        assert_contains(err.message, "the limit of");
    else
        assert_string_equal(toml_write_value(again), toml_write_value(tree));
}

void text_holds(const char *text, size_t size)
{
    scoped(phrasebook_free) Phrasebook book = {0};
    Buf bytes = {0};
    uint64_t number = 0;

    base64_decode(text, &(Buf){0});
    assert_true(base64_decode(base64_encode(text, size), &bytes));
    assert_true(bytes.size == size && memcmp(buf_text(&bytes), text, size) == 0);

    for (size_t start = size / 2, turn = 0; turn < 3; turn++, start /= 4) {
        Buf packed = phrasebook_pack(&book, unterminated(text + start, size - start), size - start);

        assert_memory_equal(phrasebook_unpack(&book, packed.data, size - start), text + start, size - start + 1);
    }

    assert_in_range(strlen(text_shorten(text, 9)), 0, 9);
    assert_true(!is_utf8_text(text) || is_utf8_text(text_shorten(text, 9)));

    errno = 0;
    uint64_t theirs = strtoull(text, NULL, 10);
    bool fits = errno == 0 && *text && !text[strspn(text, "0123456789")];

    assert_int_equal(text_to_uint(text, UINT64_MAX, &number), fits);
    assert_int_equal(number, fits ? theirs : 0);
}

void names_hold(const char *text, size_t size)
{
#define DNS_WORD "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
    static const struct {
        bool (*ours)(const char *text);
        const char *pattern;
        size_t longest;
    } forms[] = {
        {is_dns_label, "^" DNS_WORD "$", 63},
        {is_dns_subdomain, "^" DNS_WORD "(\\." DNS_WORD ")*$", 253},
        {is_label_value, "^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$", 63},
        {is_variable_name, "^[-._a-zA-Z][-._a-zA-Z0-9]*$", SIZE_MAX},
    };

    for (size_t i = 0; i < COUNT(forms); i++)
        assert_int_equal(forms[i].ours(text), strlen(text) <= forms[i].longest && flag_matches(forms[i].pattern, text));
    assert_true(!is_label_key(text) || is_label_value(strchr(text, '/') ? strchr(text, '/') + 1 : text));
    assert_true(!is_ip_address(text) || is_cidr(text_format("%s/32", text)));
    assert_false(is_ip_address(text) && is_cidr(text));
}

void quantity_holds(const char *text, size_t size)
{
    Quantity amount, again;
    char *unit;

    if (!quantity_parse(text, &amount))
        return;
    assert_true(quantity_parse(
        text_format("%s%lld.%09d", *text == '-' ? "-" : "", llabs(amount.whole), abs(amount.nanos)), &again));
    assert_int_equal(quantity_compare(amount, again), 0);

    static const char decimal[] = "num kMGTPE", binary[] = " KMGTPE";
    long double theirs = strtold(text, &unit), ours = (long double)amount.whole + amount.nanos / 1e9L;

    if (text_ends_with(unit, "i"))
        theirs *= powl(1024, (long double)(strchr(binary, *unit) - binary));
    else if (*unit)
        theirs *= powl(1000, (long double)(strchr(decimal, *unit) - strchr(decimal, ' ')));
    theirs = fmaxl(fminl(theirs, INT64_MAX), -INT64_MAX);
    assert_true(fabsl(ours - theirs) <= 1e-9L + fabsl(theirs) * 1e-15L);
}

static const char *selector_text(const Selector *selector)
{
    static const struct {
        const char *operation, *before, *between, *after;
    } spellings[] = {{"In", "", " in(", ")"}, {"NotIn", "", " notin(", ")"}, {"Gt", "", ">", ""},
                     {"Lt", "", "<", ""},     {"Exists", "", "", ""},        {"DoesNotExist", "!", "", ""}};
    Texts parts = {0};

    EACH (requirement, selector->requirements)
        for (size_t i = 0; i < COUNT(spellings); i++)
            if (text_equal(requirement->operation, spellings[i].operation))
                PUSH(parts, text_format("%s%s%s%s%s", spellings[i].before, requirement->key, spellings[i].between,
                                        texts_join(requirement->values, ","), spellings[i].after));
    assert_int_equal(parts.count, selector->requirements.count);
    return texts_join(parts, ",");
}

void selector_holds(const char *text, size_t size)
{
    Selector selector, again;
    Pairs labels = {0};

    if (!selector_parse(text, &selector, NULL) || strlen(selector_text(&selector)) > SELECTOR_SIZE_LIMIT)
        return;
    assert_true(selector_parse(selector_text(&selector), &again, NULL));
    assert_string_equal(selector_text(&again), selector_text(&selector));
    PUSH(labels, (Pair){"a", "7"});
    assert_int_equal(selector_matches(&again, labels), selector_matches(&selector, labels));
}

void time_holds(const char *text, size_t size)
{
    Millis instant, duration, again;
    struct tm parts = {0};
    Tso tso;

    if (duration_parse(text, &duration))
        assert_true(duration_parse(duration_format(duration), &again) && again == duration);
    bool is_tso = tso_parse(text, &tso);

    if (!time_parse(text, &instant))
        return;
    const char *rest = strptime(text_format("%.10s %s", text, text + 11), "%Y-%m-%d %H:%M:%S", &parts);

    assert_non_null(rest);
    rest += strspn(rest, ".0123456789");
    assert_true(*rest == 'z' || strptime(rest, "%z", &parts));
    Millis offset = parts.tm_gmtoff * SECOND;

    assert_in_range(instant + offset - timegm(&parts) * SECOND, 0, SECOND - 1);
    if (is_tso)
        assert_true(tso_time(tso) == instant && time_parse(time_format_micros(instant), &again) && again == instant);
}

void version_holds(const char *text, size_t size)
{
    const char *tag = image_tag(text);
    Version version = version_parse(text), again = version_parse(version_format(version));

    assert_true(text_contains(text, tag) && !strpbrk(tag, ":/@"));
    assert_true(!is_image_tag(text) || text_after(text, image_tag(text_format("host:5000/pd:%s", text))));
    if (version.known)
        assert_true(again.known && version_compare(version, again) == 0);
}

static bool ticks_at(const Cron *cron, Millis instant)
{
    struct tm time;

    localtime_r(&(time_t){instant / SECOND}, &time);
    bool day = cron->values[CRON_DAY] >> time.tm_mday & 1, weekday = cron->values[CRON_WEEKDAY] >> time.tm_wday & 1;

    return (cron->values[CRON_MINUTE] >> time.tm_min & cron->values[CRON_HOUR] >> time.tm_hour &
            cron->values[CRON_MONTH] >> (time.tm_mon + 1) & 1) &&
           (cron->both_days ? day && weekday : day || weekday);
}

void cron_holds(const char *text, size_t size)
{
    const Millis after = (Millis)(text_hash(text) % (uint64_t)(DAY * 36500));
    Cron cron;

    if (!cron_parse(text, &cron, NULL))
        return;
    Millis next = cron_next(&cron, after);

    assert_true(next > after && (cron.every || ticks_at(&cron, next)));
    assert_int_equal(cron_latest(&cron, after, cron_next(&cron, next) - 1), next);
    for (Millis at = next - MINUTE; !cron.every && at > MOST(after, next - 2 * HOUR); at -= MINUTE)
        assert_false(ticks_at(&cron, at));
}

void window_holds(const char *text, size_t size)
{
    const Millis now = DAY * 18000 + (Millis)(text_hash(text) % (uint64_t)(DAY * 10000));
    Window window;

    if (!window_parse(text, &window, NULL))
        return;
    Millis next = window_next_change(window, now);
    bool open = window_is_open(window, now);

    assert_true(next ? next > now && window_is_open(window, next) != open : open);
    for (Millis at = next - 1; at > MOST(now, next - 2 * HOUR); at -= MINUTE)
        assert_int_equal(window_is_open(window, at), open);
}

void xml_holds(const char *text, size_t size)
{
    const char *key = xml_text(text, "Key");

    assert_true(!key || !is_utf8_text(text) || is_utf8_text(key));
    assert_string_equal(xml_text(text_format("<Key>%s</Key>", xml_escape(text)), "Key"), text);
}
