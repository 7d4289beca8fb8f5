#include "tidb/regions.h"

#include "tidb/probes.h"

/* The query takes a key as bytes. */
HttpCall regions_query(const char *origin, const char *from_key)
{
    Buf key = {0};

    for (const char *at = text_or(from_key, ""); *at; at += 2)
        buf_format(&key, "%%%.2s", at);
    return (HttpCall){
        .url = text_format("%s/pd/api/v1/regions/key?limit=%d&key=%s", origin, REGIONS_IN_A_PAGE, buf_text(&key)),
        .reply_limit = 16 * MIB};
}

static bool is_key(const char *text)
{
    return text && !text[strspn(text, "0123456789ABCDEF")] && strlen(text) % 2 == 0 && strlen(text) <= 32 * KIB;
}

static bool read_region(Json item, PdRegion *region)
{
    enum { PEER_LIMIT = 64 };

    region->start_key = json_text(json_get(item, "start_key"));
    region->end_key = json_text(json_get(item, "end_key"));
    JSON_EACH (peer, json_get(item, "peers")) {
        if (json_is(json_get(peer.value, "role_name"), "Learner") || json_true(json_get(peer.value, "is_learner")))
            continue;
        if (region->voters.count == PEER_LIMIT || !json_uint(json_get(peer.value, "store_id"), PUSH(region->voters, 0)))
            return false;
    }
    return json_uint(json_get(item, "id"), &region->id) && is_key(region->start_key) && is_key(region->end_key) &&
           region->voters.count > 0;
}

RegionPage regions_read(const HttpCall *call)
{
    RegionPage page = {.asked = true}, unreadable = {true, .problem = "its reply cannot be read"};
    Json body;

    if (!http_ok(call))
        return (RegionPage){true, .problem = call->status ? pd_problem(call) : text_or(broken_reply(call), "no reply")};
    if (!json_check(call->reply, call->reply_size, &body, NULL))
        return unreadable;
    JSON_EACH (item, json_get(body, "regions"))
        if (page.regions.count < REGIONS_IN_A_PAGE && !read_region(item.value, PUSH(page.regions, (PdRegion){0})))
            return unreadable;
    return page;
}
