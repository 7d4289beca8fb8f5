/* Scaling a running cluster: each hazard in its several spellings, and the repairs that look like it. */
#include "base/encode.h"
#include "base/log.h"
#include "tests/support/edit_cases.h"
#include "tests/support/mock.h"

static Json scale(const char *component, int replicas)
{
    return json_literal("{'kind':'Scale','metadata':{'name':'orders-%s'},'spec':{'replicas':%d}}", component, replicas);
}

static void overlapping_edits_are_warned_about(void **state)
{
    const char *leaving = BOTH("'tikv':{'replicas':4}", "'tikv':{'stores':{'13':{'state':'Offline'}}}");
    const char *half_done = STATUS("'tikv':{" ROLLING(2, 5) "}"), *more_cpu = TIKV_IS("'requests':{'cpu':'4'}");

    CASES("scale-out-during-scale-in", NULL, ON(leaving, TIKV_IS("'replicas':5"), WARNS, "cancel-delete"),
          ON(PD_IS("'replicas':1"), PD_IS("'replicas':3"), WARNS, "it has 3 members"),
          SILENT(NULL, TIKV_IS("'replicas':6")));
    CASES("edit-during-upgrade", NULL, ON(half_done, more_cpu, WARNS, "2 of 5 Pods"),
          ON(half_done, SPEC("'version':'v8.5.4'"), WARNS, "spec.tikv:"), SILENT(half_done, TIKV_IS("'replicas':6")),
          SILENT(NULL, more_cpu));
    CASES("edit-during-upgrade", &reconciling, SILENT(half_done, more_cpu));
    CASES("edit-during-upgrade", NULL, ON(STATUS("'tikv':{" ROLLING(1, 4) "}"), more_cpu, WARNS, "delete that Pod"));
    CASES("scale-in-during-upgrade", NULL,
          ON(NO_STATUS, SPEC("'version':'v8.5.3','tikv':{'replicas':4}"), WARNS, "no status"),
          SILENT(NO_STATUS, TIKV_IS("'replicas':4")));
}

static void a_scale_in_keeps_enough_stores(void **state)
{
    const char *two = TIKV_IS("'replicas':2"), *four = TIKV_IS("'replicas':4");

    CASES("too-few-stores", NULL, ON(NULL, two, REFUSES, "from 5 to 2: PD keeps 3 copies"),
          ON(PD_IS("'config':{'replication':{'max-replicas':5}}"), four, REFUSES, "max-replicas in spec.pd.config"),
          ON(PD_IS("'config':''"), two, REFUSES, "the default"),
          ON(NULL, SPEC("'tikv':{'replicas':1},'pd':{'config':'replication.max-replicas = 1'}"), REFUSES, "3 copies"),
          ON(STATUS("'tikv':{'phase':'Suspend','synced':false,'stores':null,'statefulSet':null}"), two, REFUSES, NULL),
          ON(STATUS("'tikv':{" PEERS "}"), TIKV_IS("'replicas':0"), REFUSES, "joined"),
          ON(NO_STATUS, two, WARNS, "no status"),
          SILENT(PD_IS("'config':'replication.max-replicas = 1'"), TIKV_IS("'replicas':1")),
          SILENT(STATUS("'tikv':{" PEERS "}"), TIKV_IS("'replicas':1")), SILENT(TIKV_IS("'replicas':1"), two),
          SILENT(STATUS("'tikv':{'synced':null,'bootStrapped':null,'stores':null,'statefulSet':{'readyReplicas':0}}"),
                 two),
          SILENT(NEVER_STARTED, two), SILENT(two, SPEC("'paused':true")), SILENT(NULL, TIKV_IS("'replicas':3")));
    CASES("too-few-healthy-stores", NULL,
          ON(STATUS("'tikv':{'stores':{'1':{'state':'Down'},'4':{'state':'Down'}}}"), four, REFUSES, "store 1 is Down"),
          SILENT(STATUS("'tikv':{'stores':{'1':{'state':'Down'},'13':{'state':'Down'}}}"), four));
    CASES("scale-in-not-verified", NULL, ON(WITH_FLASH, FLASH_IS("'replicas':1"), WARNS, "placement rules"),
          SILENT(NULL, four));
}

static void delete_slots_say_which_stores_leave(void **state)
{
#define SLOTS(list) "'metadata':{'annotations':{'tikv.tidb.pingcap.com/delete-slots':'" list "'}}"
    const char *upgrade = SPEC("'version':'v8.5.3'");
    const char *second_down = STATUS("'tikv':{'stores':{'1':{'state':'Down'},'4':{'state':'Down'}}}");

    CASES("upgrade-during-scale-in", NULL,
          SILENT("{" SLOTS("[1]") ",'spec':{'tikv':{'replicas':4}},'status':{'tikv':{'stores':{'4':null}}}}", upgrade),
          ON("{" SLOTS("[1]") ",'spec':{'tikv':{'replicas':4}}}", upgrade, REFUSES,
             "(store 4 of orders-tikv-1 is still"));
    CASES("too-few-healthy-stores", NULL, SILENT(second_down, "{" SLOTS("[1]") ",'spec':{'tikv':{'replicas':4}}}"),
          ON(second_down, "{" SLOTS("[2]") ",'spec':{'tikv':{'replicas':4}}}", REFUSES, "only 2"));
}

static void pd_keeps_its_members(void **state)
{
    const char *zero = PD_IS("'replicas':0");

    CASES("pd-removed", NULL, ON(NULL, zero, REFUSES, "suspendAction"),
          ON(STATUS("'pd':{'members':{'orders-pd-0':{'health':false}}}"), zero, REFUSES, NULL),
          SILENT(STATUS("'pd':{'synced':false,'statefulSet':{'readyReplicas':0}}"), zero),
          SILENT(STATUS("'pd':{'peerMembers':{'other-pd-0':{'health':true}}}"), zero), SILENT(NEVER_STARTED, zero));
    CASES("pd-even", NULL, ON(NULL, PD_IS("'replicas':4"), WARNS, "from 3 to 4"),
          SILENT(PD_IS("'replicas':4"), SPEC("'paused':true")),
          SILENT(STATUS("'pd':{'peerMembers':{'other-pd-0':{'health':true}}}"), PD_IS("'replicas':2")));
    CASES("pd-single", NULL, ON(NULL, PD_IS("'replicas':1"), WARNS, "5 TiKV"),
          ON(SPEC("'pd':{'replicas':1},'tikv':{'replicas':1}"), TIKV_IS("'replicas':3"), WARNS, NULL),
          SILENT(PD_IS("'replicas':1"), TIKV_IS("'replicas':6")));
}

static void the_stateful_set_and_its_scale_are_guarded_too(void **state)
{
    Json tikv = idle_set("tikv", 5, "v8.5.2");
    WebhookOptions options = {.clusters = CACHE(&cluster_kind, idle_cluster()),
                              .sets = CACHE(&stateful_set_kind, tikv, idle_set("pd", 3, "v8.5.2"))};
    const char *older = SPEC("'template':{'spec':{'containers':[{'name':'tikv','image':'pingcap/tikv:v8.1.0'}]}}");

    assert_refused(validated(&options, scale("tikv", 5), scale("tikv", 2)), "[too-few-stores]");
    assert_refused(validated(&options, scale("pd", 3), scale("pd", 0)), "[pd-removed]");
    assert_refused(validated(&options, scale("pd", 3), scale("pd", 1)), "1 of PD's 3 members");
    assert_lacks(validated(&options, scale("pd", 3), scale("pd", 2)).refusal, "[pd-removed]");
    assert_refused(edited(&options, tikv, older), "containers[tikv].image: cannot change from v8.5.2 to v8.1.0");
    assert_refused(edited(NULL, tikv, older), "[downgrade]");
}

/* ---- With PD's answer. No call is made: the test fills in each reply. ---- */

typedef struct Pd {
    const char *replication; /* members of that object, besides max-replicas */
    int max_replicas;
    const char *zones, *states; /* a letter for each TiKV store: its zone; Up, Down or Offline */
    const char *available, *rules;
    const char *silent; /* a part of the URLs that get no reply */
} Pd;

static const char *store_json(int id, const char *component, int ordinal, char state, const char *label,
                              const char *available)
{
    return text_format(
        "{'store':{'id':%d,'address':'orders-%s-%d.orders-%s-peer.db.svc:1','state_name':'%s','labels':[%s]},"
        "'status':{'capacity':'100GiB','available':'%s','used_size':'40GiB'}}",
        id, component, ordinal, component,
        state == 'U'   ? "Up"
        : state == 'D' ? "Down"
                       : "Offline",
        label, available);
}

static Json reply_of(const Pd *pd, const char *url)
{
    const char *states = text_or(pd->states, "UUUUU"), *zones = text_or(pd->zones, "aaaaa");
    Texts stores = {0};

    if (text_contains(url, "/secrets/orders-cluster-client-secret"))
        return json_literal("{'data':{'ca.crt':'%s','tls.crt':'Yw==','tls.key':'aw=='}}", base64_encode("ca", 2));
    if (text_ends_with(url, "/config"))
        return json_literal("{'replication':{%s'max-replicas':%d}}", text_or(pd->replication, ""), pd->max_replicas);
    if (text_ends_with(url, "/config/rules"))
        return json_literal("%s", pd->rules);
    for (int i = 0; states[i]; i++)
        PUSH(stores, store_json(1 + 3 * i, "tikv", i, states[i], text_format("{'key':'zone','value':'%c'}", zones[i]),
                                text_or(pd->available, "60GiB")));
    for (int i = 0; i < 2; i++)
        PUSH(stores, store_json(80 + i, "tiflash", i, 'U', "{'key':'engine','value':'tiflash'}", "90GiB"));
    return json_literal("{'count':%zu,'stores':[%s]}", stores.count, texts_join(stores, ","));
}

static Outcome asked(Pd pd, Json before, const char *edit, Texts *urls)
{
    Mock *api = mock_start();
    WebhookOptions options = {.client = mock_client(api, "token: t"), .clusters = CACHE(&cluster_kind, before)};
    const char *review = review_of((Write){.before = before, .after = merged(before, "%s", edit)});
    Writers writers;
    Error err;

    assert_true(writers_open(&writers, NULL, NULL, &err));
    Admission *admission =
        admission_begin(&(AdmissionRequest){&options, &writers, ROUTE_VALIDATE, review, strlen(review), MINUTE}, &err);
    writers_close(&writers);
    for (HttpCall *call; (call = admission_advance(admission));) {
        bool silent = pd.silent && text_contains(call->url, pd.silent);

        assert_in_range(call->timeout, 1, MINUTE);
        call->status = silent ? 0 : 200;
        call->reply = silent ? "" : json_source(reply_of(&pd, call->url));
        call->reply_size = strlen(call->reply);
        if (urls)
            PUSH(*urls, text_format("%s %s", call->url, text_or(call->tls.ca, "")));
    }
    return outcome_of(admission_answer(admission));
}

static Outcome scaled_to(Pd pd, int replicas)
{
    return asked(pd, idle_cluster(), text_format(TIKV_IS("'replicas':%d"), replicas), NULL);
}

static void pds_own_answer_decides(void **state)
{
    const char *spread = "'location-labels':'zone',", *isolated = "'location-labels':'zone','isolation-level':'zone',";
    const char *rules = "[{'group_id':'pd','count':3},{'group_id':'tiflash','count':2}]";

    assert_refused(scaled_to((Pd){.max_replicas = 5}, 4), "5 copies of the data (max-replicas, as PD has it now)");
    assert_admitted(scaled_to((Pd){.max_replicas = 1, .available = "99GiB"}, 2));
    assert_refused(scaled_to((Pd){.max_replicas = 3, .states = "DOUUU"}, 4), "only 2 of the stores that stay are Up");
    assert_refused(scaled_to((Pd){isolated, 3, .zones = "ababc"}, 4), "leaves no store in zone=c");
    assert_contains(scaled_to((Pd){spread, 3, .zones = "ababc"}, 4).warnings, "[zone-lost]");
    assert_string_equal(scaled_to((Pd){isolated, 3, .zones = "abcab", .available = "70GiB"}, 4).refusal, "");
    assert_refused(scaled_to((Pd){isolated, 3, .zones = "abcab", .available = "50GiB"}, 4),
                   "stay in zone=b have room for 30.0GiB");
    assert_refused(scaled_to((Pd){.max_replicas = 3, .available = "25GiB"}, 4), "40.0GiB would have to move");
    assert_string_equal(scaled_to((Pd){.max_replicas = 3}, 4).warnings, "");

    assert_refused(asked((Pd){.max_replicas = 3, .rules = rules}, stored(WITH_FLASH), FLASH_IS("'replicas':1"), NULL),
                   "SET TIFLASH REPLICA");
    Outcome unused = asked((Pd){.max_replicas = 3, .rules = "[]"}, stored(WITH_FLASH), FLASH_IS("'replicas':0"), NULL);
    assert_string_equal(text_format("%s%s", unused.refusal, unused.warnings), "");
}

static void without_an_answer_status_decides_and_says_so(void **state)
{
    assert_contains(scaled_to((Pd){.silent = "/pd/"}, 4).warnings, "judged from status");
    assert_refused(scaled_to((Pd){.silent = "/stores", .max_replicas = 1}, 2), "in spec.pd.config");
    assert_refused(scaled_to((Pd){.silent = "//orders-pd.db", .max_replicas = 5}, 4), "as PD has it now");
    assert_contains(scaled_to((Pd){.max_replicas = 0}, 4).warnings, "could not be read");
}

/* Each of the five stores holds 40GiB. */
static void smaller_volumes_must_hold_the_data(void **state)
{
#define SHRUNK(size, replicas) \
    SPEC("'enablePVCReplace':true,'tikv':{'replicas':" #replicas ",'requests':{'storage':'" size "'}}")
    const Pd pd = {.max_replicas = 3};

    assert_refused(asked(pd, idle_cluster(), SHRUNK("49Gi", 5), NULL), "each of 5 stores would hold about 40GiB");
    Json mistyped = stored(
        BOTH("'tikv':{'requests':{'storage':'45Ti'}}", "'tikv':{'volumes':{'tikv':{'currentCapacity':'45Gi'}}}"));
    assert_admitted(asked(pd, mistyped, SHRUNK("45Gi", 5), NULL));
    assert_admitted(asked(pd, idle_cluster(), SHRUNK("50Gi", 5), NULL));
    assert_admitted(asked(pd, idle_cluster(), SHRUNK("25Gi", 10), NULL));
    assert_admitted(asked((Pd){.silent = "/pd/"}, idle_cluster(), SHRUNK("49Gi", 5), NULL));
}

static void only_a_scale_in_asks_and_it_asks_the_right_pd(void **state)
{
    const Pd pd = {.max_replicas = 3};
    Texts urls = {0};

    asked(pd, idle_cluster(), SPEC("'version':'v8.5.3','tikv':{'replicas':6},'tidb':{'replicas':0}"), &urls);
    assert_int_equal(urls.count, 0);
    asked(pd,
          stored(BOTH("'tlsCluster':{'enabled':true}", "'pd':{'members':{'orders-pd-0':{'clientURL':'https://a'}}}")),
          TIKV_IS("'replicas':4"), &urls);
    assert_int_equal(urls.count, 3);
    assert_true(texts_have(urls, "https://orders-pd.db:2379/pd/api/v1/config ca"));
    asked(pd, stored(SPEC("'pd':null,'cluster':{'name':'main','namespace':'core'}")), TIKV_IS("'replicas':4"), &urls);
    assert_true(texts_have(urls, "http://main-pd.core:2379/pd/api/v1/config "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(overlapping_edits_are_warned_about),
        TEST(a_scale_in_keeps_enough_stores),
        TEST(delete_slots_say_which_stores_leave),
        TEST(pd_keeps_its_members),
        TEST(the_stateful_set_and_its_scale_are_guarded_too),
        TEST(pds_own_answer_decides),
        TEST(without_an_answer_status_decides_and_says_so),
        TEST(smaller_volumes_must_hold_the_data),
        TEST(only_a_scale_in_asks_and_it_asks_the_right_pd),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
