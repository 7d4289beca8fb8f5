/* Stores, lists and watches any resource, over TLS. It validates nothing, and has no controllers. */
#include <stdlib.h>

#include "certs/x509.h"
#include "kube/selector.h"
#include "tests/bench/bench.h"
#include "tests/node/serving.h"

enum { PORT = 6443 };

typedef struct Item {
    const char *text;
    const Meta *meta;
} Item;

typedef struct Notice {
    long version;
    const char *type;
    Item item;
} Notice;

typedef struct Collection {
    const char *plural;
    LIST(Item) items;
    LIST(Notice) notices;
    long writes;
} Collection;

typedef struct Query {
    const char *plural, *namespace, *name;
    Selector selector;
} Query;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static Arena arena;
static LIST(Collection *) collections;
static long version, clearings;

static Collection *collection_of(const char *plural)
{
    EACH (collection, collections)
        if (text_equal((*collection)->plural, plural))
            return *collection;
    ARENA_USE(&arena);
    Collection *added = *PUSH(collections, NEW(Collection));
    added->plural = text_copy(plural);
    return added;
}

static bool matches(const Query *query, const Item *item)
{
    return (!query->name || text_equal(query->name, item->meta->name)) &&
           (!query->namespace || text_equal(query->namespace, item->meta->namespace)) &&
           (!query->selector.present || selector_matches(&query->selector, item->meta->labels));
}

static Item *find(const Query *query)
{
    const Collection *collection = collection_of(query->plural);

    EACH (item, collection->items)
        if (matches(query, item))
            return item;
    return NULL;
}

static Item item_of(const char *text)
{
    ARENA_USE(&arena);
    Meta *meta = NEW(Meta);

    decode(json_get((Json){text, strlen(text)}, "metadata"), meta_fields, meta, NULL);
    return (Item){text_copy(text), meta};
}

static void announce(Collection *collection, const char *type, Item item)
{
    ARENA_USE(&arena);

    PUSH(collection->notices, (Notice){version, type, item});
    pthread_cond_broadcast(&changed);
}

static Response store(const Query *query, Item *earlier, cJSON *object)
{
    Collection *collection = collection_of(query->plural);
    cJSON *meta = tree_branch(object, "metadata");

    tree_set(meta, "namespace", STR(query->namespace));
    tree_set(meta, "resourceVersion", STRF("%ld", ++version));
    Item item = item_of(tree_print(object));
    ARENA_USE(&arena);
    *(earlier ? earlier : PUSH(collection->items, item)) = item;
    announce(collection, earlier ? "MODIFIED" : "ADDED", item);
    return (Response){MHD_HTTP_OK, "application/json", item.text};
}

static cJSON *parsed(const char *text)
{
    return tree_from((Json){text, strlen(text)});
}

static const char *argument(const Request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static long number(const Request *request, const char *name)
{
    return strtol(text_or(argument(request, name), "0"), NULL, 10);
}

static Response list(const Request *request, const Query *query)
{
    const Collection *collection = collection_of(query->plural);
    size_t at = (size_t)number(request, "continue");
    long limit = number(request, "limit"), count = 0;
    Buf out = {0};

    buf_add(&out, "{\"items\":[");
    for (; at < collection->items.count && (!limit || count < limit); at++) {
        if (matches(query, &collection->items.items[at])) {
            buf_add(&out, count++ ? "," : "");
            buf_add(&out, collection->items.items[at].text);
        }
    }
    buf_format(&out, "],\"metadata\":{\"resourceVersion\":\"%ld\",\"continue\":\"%s\"}}", version,
               at < collection->items.count ? text_format("%zu", at) : "");
    return (Response){MHD_HTTP_OK, "application/json", out.data};
}

/* Ends as soon as it has something to tell. That costs the client a request more than a stream would. */
static Response watch(const Request *request, const Query *query)
{
    long since = number(request, "resourceVersion");
    Buf out = {0};

    for (long began = clearings; began == clearings; pthread_cond_wait(&changed, &lock)) {
        const Collection *collection = collection_of(query->plural);

        EACH (notice, collection->notices)
            if (notice->version > since && matches(query, &notice->item))
                buf_format(&out, "{\"type\":\"%s\",\"object\":%s}\n", notice->type, notice->item.text);
        if (out.size)
            break;
    }
    return (Response){MHD_HTTP_OK, "application/json", out.data};
}

static Query query_of(const Request *request)
{
    Texts parts = text_split(request->path, '/');
    size_t at = text_after(request->path, "/apis/") ? 3 : 2;
    Query query = {0};

    if (at + 2 < parts.count && text_equal(parts.items[at], "namespaces")) {
        query.namespace = parts.items[at + 1];
        at += 2;
    }
    query.plural = at < parts.count ? parts.items[at] : "";
    query.name = at + 1 < parts.count ? parts.items[at + 1] : NULL;
    selector_parse(argument(request, "labelSelector"), &query.selector, NULL);
    return query;
}

static Response answer(void *context, const Request *request)
{
    Query query = query_of(request);
    bool reads = text_equal(request->method, "GET");

    (void)context;
    LOCKED(&lock);
    collection_of(query.plural)->writes += !reads;
    if (reads && !query.name) {
        query.name = text_after(argument(request, "fieldSelector"), "metadata.name=");
        return argument(request, "watch") ? watch(request, &query) : list(request, &query);
    }
    if (!query.name)
        return store(&query, NULL, parsed(request->body));
    Item *item = find(&query);
    if (!item)
        return (Response){MHD_HTTP_NOT_FOUND, "application/json", "{\"kind\":\"Status\",\"reason\":\"NotFound\"}"};
    if (reads)
        return (Response){MHD_HTTP_OK, "application/json", text_copy(item->text)};
    if (text_equal(request->method, "DELETE"))
        abandon("tidegate deletes %s, though its cluster was to be at rest", request->path);
    cJSON *body = parsed(request->body);
    return store(&query, item, text_equal(request->method, "PUT") ? body : tree_merge(parsed(item->text), body));
}

void apiserver_start(void)
{
    static Listener listener = {.handle = answer};
    Validity validity = {clock_wall() - HOUR, clock_wall() + DAY};
    KeyPair authority = x509_make_authority(validity);
    KeyPair pair = x509_make_serving(authority, text_split("127.0.0.1", ','), validity);

    write_text("ca.crt", authority.certificate);
    write_text("tls.crt", pair.certificate);
    write_text("tls.key", pair.key);
    write_kubeconfig(stand_in_api.kubeconfig, PORT, "tidegate");
    listener.tls = (HttpTls){.ca = authority.certificate, .certificate = pair.certificate, .key = pair.key};
    listener_open(&listener, "127.0.0.1", PORT, MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD);
}

void apiserver_clear(void)
{
    LOCKED(&lock);
    arena_free(&arena);
    memset(&collections, 0, sizeof collections);
    clearings++;
    pthread_cond_broadcast(&changed);
}

void apiserver_add(const Kind *kind, const char *object)
{
    LOCKED(&lock);
    Collection *collection = collection_of(kind->plural);
    ARENA_USE(&arena);

    PUSH(collection->items, item_of(object));
    version += 1000; /* past any that the object came with */
}

Json apiserver_get(const char *plural, const char *namespace, const char *name)
{
    LOCKED(&lock);
    const char *text = text_copy(find(&(Query){plural, namespace, name})->text);

    return (Json){text, strlen(text)};
}

void apiserver_patch(const char *plural, const char *namespace, const char *name, const cJSON *patch)
{
    Query query = {plural, namespace, name};

    LOCKED(&lock);
    Item *item = find(&query);
    if (!item)
        abandon("there is no %s/%s among the %s", namespace, name, plural);
    store(&query, item, tree_merge(parsed(item->text), patch));
}

long apiserver_writes(const char *plural)
{
    long writes = 0;

    LOCKED(&lock);
    EACH (collection, collections)
        if (plural ? text_equal((*collection)->plural, plural) : !text_equal((*collection)->plural, "leases"))
            writes += (*collection)->writes;
    return writes;
}

static long all_writes(void)
{
    return apiserver_writes(NULL);
}

const Api stand_in_api = {"stand-in", "kubeconfig", apiserver_add, all_writes};
