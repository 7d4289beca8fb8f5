/* Tables of edits of a running cluster, each with what one rule must say of it. */
#pragma once

#include "tests/support/reviews.h"

typedef enum Expected { QUIET, WARNS, REFUSES } Expected;

/* Merge patches: `stored` makes the old object from idle_cluster(), and `edit` the new one from that. */
typedef struct Case {
    const char *stored, *edit;
    Expected expected;
    const char *words;
} Case;

#define SPEC(body) "{'spec':{" body "}}"
#define BOTH(spec, status) "{'spec':{" spec "},'status':{" status "}}"
#define STATUS(body) "{'status':{" body "}}"
#define TIKV_IS(body) SPEC("'tikv':{" body "}")
#define TIDB_IS(body) SPEC("'tidb':{" body "}")
#define PD_IS(body) SPEC("'pd':{" body "}")
#define NO_STATUS "{'status':null}"
#define NEVER_STARTED                                                                                    \
    STATUS("'clusterID':null,'tikv':null,'tidb':null,'pd':{'synced':false,'members':null,'leader':null," \
           "'volumes':null}")
#define ROLLING(updated, ready) \
    "'phase':'Upgrade','statefulSet':{'updatedReplicas':" #updated ",'readyReplicas':" #ready ",'updateRevision':'r2'}"
#define PEERS "'peerStores':{'90':{'state':'Up'},'91':{'state':'Up'}}"
#define CLAIM(size, class) "{'storageClassName':'" class "','resources':{'requests':{'storage':'" size "'}}}"
#define TWO_CLAIMS CLAIM("100Gi", "ssd") "," CLAIM("500Gi", "hdd")
#define FLASH_IS(body) SPEC("'tiflash':{" body "}")
#define FLASH_STATUS(state)                                                                                     \
    "'tiflash':{'phase':'Normal','synced':true,'image':'pingcap/tiflash:v8.5.2','statefulSet':{'replicas':2,"   \
    "'readyReplicas':2,'updatedReplicas':2},'stores':{'80':{'podName':'orders-tiflash-0','state':'" state "'}," \
    "'81':{'podName':'orders-tiflash-1','state':'" state "'}},'volumes':{"                                      \
    "'data0':{'boundCount':2,'currentCapacity':'100Gi'},'data1':{'boundCount':2,'currentCapacity':'500Gi'}}}"
#define FLASH(replicas, claims, state) \
    BOTH("'tiflash':{'replicas':" #replicas ",'storageClaims':[" claims "]}", FLASH_STATUS(state))
#define WITH_FLASH FLASH(2, TWO_CLAIMS, "Up")
#define RAFT(size, path) "'storageVolumes':[{'name':'raft','storageSize':'" size "','mountPath':'" path "'}]"
#define WITH_RAFT                              \
    BOTH("'tikv':{" RAFT("20Gi", "/raft") "}", \
         "'tikv':{'volumes':{'tikv-raft':{'boundCount':5,'currentCapacity':'20Gi'}}}")

extern const WebhookOptions reconciling;

Json stored(const char *patch);
Outcome edited(const WebhookOptions *options, Json before, const char *edit);
void expect(const char *rule, Outcome outcome, const Case *c);
void expect_all(const char *rule, const WebhookOptions *options, const Case *cases, size_t count);

#define CASES(rule, options, ...) \
    expect_all(rule, options, (const Case[]){__VA_ARGS__}, sizeof((const Case[]){__VA_ARGS__}) / sizeof(Case))
#define ON(stored_patch, edit_patch, level, said)                                            \
    {                                                                                        \
        .stored = (stored_patch), .edit = (edit_patch), .expected = (level), .words = (said) \
    }
#define SILENT(stored_patch, edit_patch)                                  \
    {                                                                     \
        .stored = (stored_patch), .edit = (edit_patch), .expected = QUIET \
    }

/* A bound claim of that cluster, and one of TiKV's with an annotation. */
Json claim(const char *component, int ordinal, const char *patch);
Json noted_claim(const char *key, const char *value);
