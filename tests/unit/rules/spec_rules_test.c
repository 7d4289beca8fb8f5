/* The rules about one spec: each kind of fault, in each component and spelling, and what must still be admitted. */
#include "base/log.h"
#include "reconcile/render/render.h"
#include "tests/support/fixture.h"
#include "tests/support/reviews.h"

static const Json nothing;
static const WebhookOptions reconciling = {.reconciled = true};

/* The idle cluster with all six components. */
static Json full_cluster(void)
{
    return merged(
        idle_cluster(),
        "{'spec':{'tiflash':{'replicas':2,'storageClaims':[{'resources':{'requests':"
        "{'storage':'9Gi'}}}]},'ticdc':{'replicas':1},'tiproxy':{'replicas':1,'version':'v1.3.0'}},'status':{'tiflash':{'statefulSet':{'replicas':2}},"
        "'ticdc':{'statefulSet':{'replicas':1}},'tiproxy':{'statefulSet':{'replicas':1}}}}");
}

static Json with_spec(const char *patch)
{
    return merged(full_cluster(), "{'spec':%s}", patch);
}

/* Refused when it is created and when an edit brings it, but no obstacle once it is stored. */
static void assert_fault(const WebhookOptions *options, Json faulty, const char *says)
{
    assert_refused(validated(options, nothing, faulty), says);
    assert_false(validated(options, full_cluster(), faulty).allowed);
    assert_admitted(validated(options, faulty, merged(faulty, "{'spec':{'paused':true}}")));
    assert_admitted(validated(options, faulty,
                              merged(faulty, "{'spec':{'tikv':{'replicas':6},'tidb':{'replicas':3},"
                                             "'pd':{'maxFailoverCount':1}}}")));
}

static void faults_of_any_component_are_refused_in_each(void **state)
{
    static const Pair faults[] = {
        {"'additionalContainers':[{'name':'s'}]", ".additionalContainers[0].image: the sidecar \"s\" has no image"},
        {"'initContainers':[{'name':'s','image':''}]", ".initContainers[0].image: the init container"},
        {"'additionalContainers':[{'image':'i'}]", ".additionalContainers[0].name: is missing"},
        {"'additionalContainers':[{'name':'S_','image':'i'}]", ".additionalContainers[0].name: \"S_\" is not a name"},
        {"'additionalContainers':[{'name':'s','image':'i'}],'initContainers':[{'name':'s','image':'i'}]",
         ".initContainers[0].name: \"s\" is already"},
        {"'initContainers':[{'name':'s','image':'i','resources':{'requests':{'cpu':1.5},'limits':{'cpu':'1400m'}}}]",
         ".initContainers[0].resources.requests.cpu: 1.5 is above"},
        {"'requests':{'memory':'1Gi'},'limits':{'memory':'1G'}", ".requests.memory: \"1Gi\" is above"},
        {"'limits':{'mem':'1Gi'}", ".limits.mem: Kubernetes has no such resource"},
        {"'requests':{'cpu':'-1'}", ".requests.cpu: \"-1\" is not a quantity"},
        {"'additionalVolumeMounts':[{'name':'v','mountPath':'/v'}]", ".additionalVolumeMounts[0].name: the Pod has no"},
        {"'additionalContainers':[{'name':'s','image':'i','volumeMounts':[{'name':'v','mountPath':'/v'}]}]",
         ".additionalContainers[0].volumeMounts[0].name: the Pod has no"},
        {"'additionalVolumeMounts':[{'name':'config','mountPath':'/etc/podinfo/'}]",
         ".additionalVolumeMounts[0].mountPath: \"/etc/podinfo\" is already"},
        {"'additionalVolumeMounts':[{'name':'config','mountPath':'/a'},{'name':'annotations','mountPath':'/a'}]",
         ".additionalVolumeMounts[1].mountPath: "},
        {"'additionalVolumes':[{'name':'config','emptyDir':{}}]", ".additionalVolumes[0].name: \"config\" is already"},
        {"'additionalVolumes':[{'name':'v'},{'name':'v'}]", ".additionalVolumes[1].name: "},
        {"'additionalVolumes':[{'name':'v','emptyDir':{},'secret':{}}]", ".additionalVolumes[0]: a volume has one"},
        {"'additionalVolumes':[{'name':'v','persistentVolumeClaim':{}}]",
         ".additionalVolumes[0].persistentVolumeClaim.claimName: is missing"},
        {"'imagePullPolicy':'always'", ".imagePullPolicy: \"always\" is not one of its choices. Use one of: Always,"},
        {"'configUpdateStrategy':'Rolling'", ".configUpdateStrategy: "},
        {"'statefulSetUpdateStrategy':'InPlace'", ".statefulSetUpdateStrategy: "},
        {"'podManagementPolicy':'Ordered'", ".podManagementPolicy: "},
        {"'dnsPolicy':'None'", ".dnsPolicy: is None"},
        {"'tolerations':[{'key':'k','effect':'Never'}]", ".tolerations[0].effect: "},
        {"'tolerations':[{'key':'k','operator':'Exists','value':'v'}]", ".tolerations[0].value: "},
        {"'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{}]}}",
         ".affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey: "},
        {"'env':[{'name':'1A'}]", ".env[0].name: "},
        {"'env':[{'name':'A','value':1}]", ".env[0].value: 1 is not a string"},
        {"'env':[{'name':'A','valueFrom':{'secretKeyRef':{'name':'s'}}}]", ".env[0].valueFrom.secretKeyRef.key: "},
        {"'labels':{'team':'a b'}", ".labels.team: "},
        {"'nodeSelector':{'a/b/c':'d'}", ".nodeSelector: "},
        {"'annotations':{'tidb.pingcap.com/replace-volume':'true'}", ".annotations[tidb.pingcap.com/replace-volume]: "},
        {"'annotations':{'tidb.pingcap.com/sysctl-init':'yes'}", ".annotations[tidb.pingcap.com/sysctl-init]: "},
        {"'baseImage':'example.com:5000/db:v8.5.2'", ".baseImage: "},
        {"'version':'v8.5.2 '", ".version: "},
        {"'scalePolicy':{'scaleInParallelism':0}", ".scalePolicy.scaleInParallelism: 0 is not"},
    };

    EACH_COMPONENT (id)
        for (const Pair *fault = faults; fault < faults + COUNT(faults); fault++)
            assert_fault(id % 2 ? NULL : &reconciling,
                         with_spec(text_format("{'%s':{%s}}", components[id].name, fault->key)),
                         text_format("spec.%s%s", components[id].name, fault->value));
}

static void faults_of_one_place_are_refused(void **state)
{
    static const Pair faults[] = {
        {"{'pvReclaimPolicy':'Keep'}", "spec.pvReclaimPolicy: "},
        {"{'helper':{'imagePullPolicy':'Sometimes'}}", "spec.helper.imagePullPolicy: "},
        {"{'startScriptV2FeatureFlags':['WaitForDnsNameIpMatch','X']}", "spec.startScriptV2FeatureFlags[1]: "},
        {"{'annotations':{'tidb.pingcap.com/tikv-partition':'2'}}", "except to restart the Pods"},
        {"{'discovery':{'requests':{'cpu':2},'limits':{'cpu':1}}}", "spec.discovery.requests.cpu: "},
        {"{'discovery':{'additionalContainers':[{'name':'s'}]}}", "spec.discovery.additionalContainers[0].image: "},
        {"{'pump':{'replicas':1}}", "spec.pump.requests.storage: "},
        {"{'pdms':[{'name':'tso','replicas':1,'initContainers':[{'name':'i'}]}]}",
         "spec.pdms[0].initContainers[0].image"},
        {"{'pd':{'requests':{'storage':null}}}", "spec.pd.requests.storage: is missing"},
        {"{'tikv':{'requests':{'storage':'0'}}}", "spec.tikv.requests.storage: is 0"},
        {"{'tiflash':{'storageClaims':[]}}", "spec.tiflash.storageClaims: "},
        {"{'tiflash':{'storageClaims':[{}]}}", "spec.tiflash.storageClaims[0].resources.requests.storage: "},
        {"{'tiflash':{'config':'a = 1'}}", "spec.tiflash.config: must be a map"},
        {"{'ticdc':{'replicas':null}}", "spec.ticdc.replicas: is missing"},
        {"{'tikv':{'storageVolumes':[{'name':'w'}]}}", "spec.tikv.storageVolumes[0].storageSize: "},
        {"{'tikv':{'storageVolumes':[{'name':'W','storageSize':'1Gi'}]}}", "spec.tikv.storageVolumes[0].name: "},
        {"{'tikv':{'storageVolumes':[{'name':'w','storageSize':'1Gi','mountPath':'/var/lib/tikv'}]}}",
         "spec.tikv.storageVolumes[0].mountPath: "},
        {"{'tidb':{'storageVolumes':[{'name':'w','storageSize':'1Gi'}],'additionalVolumeMounts':[{'name':'w',"
         "'mountPath':'/w'}]}}",
         "is named \"tidb-w\""},
        {"{'tikv':{'dataSubDir':'a/../..'}}", "spec.tikv.dataSubDir: "},
        {"{'tikv':{'evictLeaderTimeout':'1d'}}", "spec.tikv.evictLeaderTimeout: "},
        {"{'tikv':{'evictLeaderTimeout':'0s'}}", "spec.tikv.evictLeaderTimeout: "},
        {"{'tikv':{'waitLeaderTransferBackTimeout':'400'}}", "spec.tikv.waitLeaderTransferBackTimeout: "},
        {"{'tikv':{'separateRaftLog':true,'raftLogVolumeName':'x'}}", "spec.tikv.raftLogVolumeName: "},
        {"{'tidb':{'slowLogVolumeName':'x'}}", "spec.tidb.slowLogVolumeName: "},
        {"{'tidb':{'slowLogTailer':{'requests':{'cpu':2},'limits':{'cpu':1}}}}",
         "spec.tidb.slowLogTailer.requests.cpu"},
        {"{'tidb':{'customizedStartupProbe':{'image':'i','binaryName':'../x'}}}", ".binaryName: "},
        {"{'tidb':{'service':{'type':'Nodeport'}}}", "spec.tidb.service.type: "},
        {"{'tidb':{'service':{'port':10080}}}", "spec.tidb.service.port: "},
        {"{'tidb':{'service':{'type':'NodePort','clusterIP':'None'}}}", "spec.tidb.service.clusterIP: "},
        {"{'pd':{'additionalContainers':[{'name':'s','image':'i','ports':[{'name':'prometheus-metrics','containerPort':1}]}]}}",
         ".ports[0].name: "},
        {"{'tidb':{'service':{'additionalPorts':[{'name':'status','port':1}]}}}", ".additionalPorts[0].name: "},
        {"{'tidb':{'service':{'loadBalancerSourceRanges':['10.0.0.0/33']}}}", ".loadBalancerSourceRanges[0]: "},
        {"{'ticdc':{'tlsClientSecretNames':['a/b']}}", "spec.ticdc.tlsClientSecretNames[0]: "},
        {"{'tiproxy':{'certLayout':'v2'}}", "spec.tiproxy.certLayout: "},
        {"{'tidb':{'env':[{'name':'A','valueFrom':{'fieldRef':{'fieldPath':'spec.nodeName'}}}]}}",
         ".valueFrom.fieldRef"},

        {"{'tidb':{'config':{'status':{'report-status':false}}}}", "spec.tidb.config: status.report-status = false sw"},
        {"{'tidb':{'config':'status = {status-port = 0x2761}'}}", "status.status-port = 10081 takes"},
        {"{'tidb':{'config':'status.status-host = \\'127.0.0.1\\''}}", "status.status-host"},
        {"{'tidb':{'config':'port = 3306'}}", "port = 3306"},
        {"{'tidb':{'arguments':['-P','3306']}}", "spec.tidb.arguments: --P=3306"},
        {"{'tidb':{'arguments':['--report-status=false']}}", "spec.tidb.arguments: "},
        {"{'tiproxy':{'config':'api.addr = \\'0.0.0.0:13080\\''}}", "spec.tiproxy.config: api.addr"},
        {"{'tiflash':{'config':{'proxy':'server.status-addr = \\'\\''}}}",
         "spec.tiflash.config.proxy: server.status-addr"},
        {"{'tiflash':{'config':{'config':{'flash':{'service_addr':'0.0.0.0:1'}}}}}",
         "config.config: flash.service_addr"},
        {"{'tikv':{'config':'security.cert-path = \\'/c\\''}}", "only by TLS"},
        {"{'pd':{'config':{'security':{'cert-allowed-cn':['a','b']}}}}", "security.cert-allowed-cn"},
        {"{'tikv':{'version':'v3.0.20'}}", "spec.enableDynamicConfiguration: needs TiKV v4.0.1 or later"},
        {"{'tidb':{'version':'v6.1.7','tokenBasedAuthEnabled':true}}", "spec.tidb.tokenBasedAuthEnabled: "},
        {"{'tikv':{'version':'v5.4.0','config':'storage.api-version = 2'}}",
         "storage.api-version = 2 needs TiKV v6.1.0"},
    };

    for (const Pair *fault = faults; fault < faults + COUNT(faults); fault++) {
        const TidbCluster *cluster = kind_decode(&cluster_kind, with_spec(fault->key));

        assert_int_equal(cluster->faults.count, 0);
        assert_fault(NULL, with_spec(fault->key), fault->value);
    }
}

static void sound_specs_that_look_like_faults_are_admitted(void **state)
{
    static const char *const specs[] = {
        "{'tikv':{'requests':{'memory':'32768Mi','nvidia.com/gpu':1,'hugepages-2Mi':'2Mi'}}}",
        "{'tikv':{'limits':{'storage':'90Gi'}}}",
        "{'imagePullPolicy':'','tikv':{'storageClassName':'','dataSubDir':'a..b'}}",
        "{'version':'v8.5.2@sha256:0123'}",
        "{'tikv':{'version':'1.2.3'},'tidb':{'version':'nightly','bootstrapSQLConfigMapName':'b'}}",
        "{'tikv':{'version':'v10.0.0'}}",
        "{'dnsPolicy':'None','dnsConfig':{'nameservers':['::1'],'options':[{'name':'ndots'}]}}",
        "{'tolerations':[{'operator':'Exists'}],'labels':{'version':'','example.com/env':'A_b'}}",
        "{'annotations':{'Example.com/Note':'any text','tidb.pingcap.com/restartedAt':'now'}}",
        ("{'tikv':{'additionalContainers':[{'name':'s','image':'i','volumeMounts':[{'name':'tikv','mountPath':"
         "'/var/lib/tikv'}],'env':[{'name':'N','valueFrom':{'fieldRef':{'fieldPath':'metadata.name'}}}]}]}}"),
        "{'tidb':{'additionalContainers':[{'name':'s','image':'i','volumeMounts':[{'name':'slowlog','mountPath':'/l'}]}]}}",
        "{'tiflash':{'additionalVolumeMounts':[{'name':'data0','mountPath':'/data0/x','subPath':'y'}]}}",
        "{'tidb':{'storageVolumes':[{'name':'w','storageSize':'1Gi','mountPath':'/var/log/tidb'}],'slowLogVolumeName':'w'}}",
        "{'tikv':{'raftLogVolumeName':'unused'}}",
        "{'tidb':{'additionalContainers':[{'name':'tidb','workingDir':'/'},{'name':'slowlog'}]}}",
        "{'tidb':{'config':'port = 4000\\nstatus = {status-port = 10_080, report-status = true, status-host = \\'::\\'}'}}",
        "{'tidb':{'arguments':['--status=10080','--report-status','-L','warn'],'service':{'port':3306}}}",
        "{'tidb':{'config':{'labels':{'a b':'c d'},'version':'x y'}}}",
        "{'tiproxy':{'config':'proxy.addr = \\'0.0.0.0:6000,0.0.0.0:6001\\''}}",
        "{'tiflash':{'config':{'proxy':'server.engine-addr = \\'a-tiflash-POD_NUM.b:3930\\''}}}",
    };

    for (size_t i = 0; i < COUNT(specs); i++) {
        assert_admitted(validated(NULL, nothing, with_spec(specs[i])));
        assert_admitted(validated(&reconciling, nothing, with_spec(specs[i])));
    }
}

static void a_finding_has_the_old_value_and_only_a_worse_request_is_refused(void **state)
{
    Json stored = with_spec("{'tikv':{'requests':{'memory':'48Gi'}}}");

    assert_refused(
        validated(NULL, full_cluster(), stored),
        "spec.tikv.requests.memory: \"48Gi\" (it was \"32Gi\") is above spec.tikv.limits.memory, \"32Gi\", so");
    assert_admitted(validated(NULL, stored, with_spec("{'tikv':{'requests':{'memory':'49152Mi'}}}")));
    assert_admitted(validated(NULL, stored, with_spec("{'tikv':{'requests':{'memory':'40Gi'}}}")));
    assert_false(validated(NULL, stored, with_spec("{'tikv':{'requests':{'memory':'50Gi'}}}")).allowed);
    assert_refused(validated(NULL, full_cluster(), with_spec("{'pvReclaimPolicy':'Keep'}")), "(it was \"Retain\")");
    assert_admitted(validated(NULL, with_spec("{'tidb':{'config':'[status]\\nstatus-port = 1'}}"),
                              with_spec("{'tidb':{'config':{'status':{'status-port':1},'lease':'9s'}}}")));
    assert_admitted(validated(NULL, with_spec("{'pd':{'initContainers':[{'name':'a'}]}}"),
                              with_spec("{'pd':{'initContainers':[{'name':'b','image':'i'},{'name':'a'}]}}")));
}

static void a_name_must_leave_room_for_its_longest_component(void **state)
{
    Json fits = merged(idle_cluster(), "{'metadata':{'name':'%s'}}", repeated("a", 47));

    assert_admitted(validated(NULL, nothing, fits));
    assert_refused(validated(NULL, nothing, merged(fits, "{'metadata':{'name':'%s'}}", repeated("a", 48))),
                   "53 characters, and above 52 it can make no Pod. Shorten the name by 1.");
    assert_refused(validated(NULL, fits, merged(fits, "{'spec':{'ticdc':{'replicas':1}}}")), "metadata.name: ");
    assert_refused(validated(NULL, nothing, merged(fits, "{'metadata':{'name':'a.b'}}")), "metadata.name: ");
    assert_refused(validated(NULL, nothing, merged(fits, "{'metadata':{'name':'1st'}}")), "metadata.name: ");
}

static void an_image_must_be_clear(void **state)
{
    Json ignored = with_spec("{'tikv':{'image':'mine:1'}}");

    assert_int_equal(
        occurrences(validated(NULL, nothing, with_spec("{'version':null}")).warnings, "spec.version: is missing"), 1);
    assert_contains(validated(NULL, nothing, with_spec("{'version':'latest'}")).warnings,
                    "spec.version: names no release");
    assert_refused(validated(NULL, nothing, ignored), "spec.tikv.image: \"mine:1\" is ignored");
    assert_admitted(validated(NULL, full_cluster(), ignored));
    assert_contains(validated(NULL, full_cluster(), ignored).warnings, "spec.tikv.image: ");
}

static Json annotated(const char *annotations)
{
    return merged(full_cluster(), "{'metadata':{'annotations':{%s}}}", annotations);
}

static void annotations_must_be_honourable(void **state)
{
    static const char *const unusable[] = {
        "'tidb.pingcap.com/tikv-partition':'two'",
        "'tidb.pingcap.com/tidb-partition':'-1'",
        "'tidb.pingcap.com/pd-partition':'1'",
        "'tidb.pingcap.com/tikv-min-ready-seconds':'30s'",
        "'tiproxy.pingcap.com/tiproxy-min-ready-seconds':''",
        "'tikv.tidb.pingcap.com/delete-slots':'1,3'",
        "'pd.tidb.pingcap.com/delete-slots':'[\\'1\\']'",
        "'tidb.pingcap.com/force-upgrade':'True'",
        "'tidb.pingcap.com/evict-leader':'none'",
        "'tidegate.io/release':'yes'",
        "'tidegate.io/refound-pd':'true'",
    };
    const char *slots = "'tikv.tidb.pingcap.com/delete-slots':'[1, 3]'";
    WebhookOptions plain_sets = {.sets = CACHE(&stateful_set_kind, idle_set("tikv", 5, "v8.5.2"))};
    Json cautious = annotated("'tidb.pingcap.com/pd-check-quorum-before-upgrade':'true'");

    for (size_t i = 0; i < COUNT(unusable); i++)
        assert_fault(NULL, annotated(unusable[i]), "[annotation-unusable]");
    assert_admitted(validated(NULL, full_cluster(), annotated(slots)));
    assert_refused(validated(&plain_sets, full_cluster(), annotated(slots)), "needs Advanced StatefulSet");
    assert_admitted(validated(NULL, nothing, cautious));
    assert_refused(validated(NULL, nothing, merged(cautious, "{'spec':{'pd':{'replicas':1}}}")), "wait for ever");
    assert_contains(validated(NULL, full_cluster(), annotated("'tidegate.io/refound-pd':'7'")).warnings,
                    "not this cluster's ID");
    assert_contains(validated(NULL, full_cluster(), annotated("'tidb.pingcap.com/restartedAt':'x'")).warnings,
                    "has no effect here");
}

static void settings_without_effect_get_a_warning(void **state)
{
    static const Pair idle[] = {
        {"{'tikv':{'config':'raftstore.capacity = \\'1TB\\''}}", "It follows spec.tikv.limits.storage."},
        {"{'tikv':{'config':{'server':{'status-addr':'0.0.0.0:1'}}}}", "server.status-addr = \"0.0.0.0:1\" has no"},
        {"{'tidb':{'config':'[log]\\nslow-query-file = \\'s\\''}}", "log.slow-query-file"},
        {"{'tidb':{'tlsClient':{'enabled':true},'config':'security.ssl-key = \\'k\\''}}", "security.ssl-key"},
        {"{'pd':{'config':'client-urls = \\'x\\''}}", "client-urls"},
        {"{'ticdc':{'config':'addr = \\'x\\''}}", "spec.ticdc.config: addr"},
        {"{'tidb':{'service':{'mysqlNodePort':30400}}}", "spec.tidb.service.mysqlNodePort: 30400 has no place"},
        {"{'pd':{'config':{'schedule':{'leader-schedule-limit':8}}}}",
         "schedule.leader-schedule-limit from unset to 8"},
        {"{'pd':{'config':''}}", "replication.location-labels from [\"zone\", \"host\"] to unset"},
    };
    Json respelt = with_spec("{'pd':{'config':{'replication':{'location-labels':['zone','host']}}}}");
    Json unstarted = merged(full_cluster(), "{'status':null}");

    for (const Pair *edit = idle; edit < idle + COUNT(idle); edit++) {
        Outcome outcome = validated(NULL, full_cluster(), with_spec(edit->key));

        assert_admitted(outcome);
        assert_contains(outcome.warnings, edit->value);
    }
    assert_lacks(validated(NULL, full_cluster(), respelt).warnings, "[pd-setting-stored]");
    assert_lacks(validated(NULL, unstarted, merged(unstarted, "{'spec':{'pd':{'config':''}}}")).warnings,
                 "[pd-setting-stored]");
}

static void restarts_and_delays_are_announced(void **state)
{
    static const struct {
        const char *stored, *edit, *says;
    } edits[] = {
        {"{}", "{'version':'v8.5.3'}", "spec.version: restarts 3 PD, 5 TiKV and 2 TiDB Pods, one at a time."},
        {"{}", "{'tikv':{'config':'a = 1'}}", "spec.tikv.config: restarts 5 TiKV Pods, one at a time."},
        {"{}", "{'tidb':{'replicas':1,'env':[{'name':'A'}]}}", "spec.tidb: restarts 1 TiDB Pod."},
        {"{}", "{'tidb':{'suspendAction':{'suspendStatefulSet':true}}}", "stops 2 TiDB Pods."},
        {"{'configUpdateStrategy':null}", "{'tikv':{'config':'a = 1'}}",
         "will not take effect in 5 TiKV Pods until a restart, since configUpdateStrategy is InPlace."},
        {"{'statefulSetUpdateStrategy':'OnDelete'}", "{'timezone':'Asia/Tokyo'}", "is OnDelete"},
        {"{'paused':true}", "{'version':'v8.5.3'}", "3 PD, 5 TiKV and 2 TiDB Pods while spec.paused is true"},
        {"{'paused':true,'tidb':{'version':'v8.5.3'}}", "{'paused':false}", "spec.paused: restarts 2 TiDB Pods"},
        {"{}", "{'tikv':{'replicas':6,'requests':{'memory':'32768Mi'}}}", NULL},
        {"{}", "{'tidb':{'config':{'log':{'level':'info','file':{'max-backups':3}}}}}", NULL},
        {"{}", "{'tidb':{'service':{'type':'NodePort'}},'pd':{'version':'v8.5.2'}}", NULL},
        {"{}", "{'version':'v8.5.3','pvReclaimPolicy':'refused'}", NULL},
    };

    for (size_t i = 0; i < 2 * COUNT(edits); i++) {
        Json before = merged(idle_cluster(), "{'spec':%s}", edits[i / 2].stored);
        Outcome outcome =
            validated(i % 2 ? &reconciling : NULL, before, merged(before, "{'spec':%s}", edits[i / 2].edit));

        if (edits[i / 2].says)
            assert_contains(outcome.warnings, edits[i / 2].says);
        else
            assert_lacks(outcome.warnings, "[restarts-pods]");
    }
    Json canary = merged(idle_cluster(), "{'metadata':{'annotations':{'tidb.pingcap.com/tikv-partition':'4'}}}");
    const char *warnings = validated(&reconciling, canary, merged(canary, "{'spec':{'version':'v8.5.3'}}")).warnings;
    assert_contains(warnings, "restarts 3 PD, 1 TiKV and 2 TiDB Pods");
    assert_contains(warnings, "will not take effect in 4 TiKV Pods while the partition");
}

/* TiDB Operator keeps the start script in the ConfigMap, so there it follows configUpdateStrategy. */
static void beside_upstream_a_new_script_counts_as_config(void **state)
{
    Json before = merged(idle_cluster(), "{'spec':{'configUpdateStrategy':'InPlace'}}");
    Json after = merged(before, "{'spec':{'tidb':{'arguments':['-L=warn']}}}");

    assert_contains(validated(NULL, before, after).warnings, "will not take effect in 2 TiDB Pods");
    assert_contains(validated(&reconciling, before, after).warnings, "restarts 2 TiDB Pods");
}

static const char *rendered(Json object, ComponentId id)
{
    const TidbCluster *cluster = kind_decode(&cluster_kind, object);
    Toml *config;

    assert_true(spec_config(&cluster->spec.component[id], id, &config, NULL));
    return text_format("%s %s", template_inputs(cluster, id), id == TIPROXY ? "" : normal_config(id, config));
}

/* The rule takes short cuts. The reconciler does not: it compares these digests. */
static void the_warning_names_exactly_the_components_whose_digests_change(void **state)
{
    static const char *const edits[] = {
        "{'version':'v8.5.3'}",
        "{'timezone':'Asia/Tokyo'}",
        "{'helper':{'image':'h'}}",
        "{'labels':{'a':'b'}}",
        "{'enableDynamicConfiguration':false}",
        "{'pvReclaimPolicy':'Delete'}",
        "{'imagePullPolicy':null}",
        "{'pd':{'labels':{'a':'b'}}}",
        "{'pd':{'startTimeout':9}}",
        "{'pd':{'replicas':5}}",
        "{'tikv':{'limits':{'storage':'1Ti'}}}",
        "{'tikv':{'maxFailoverCount':0}}",
        "{'tikv':{'replicas':7}}",
        "{'tidb':{'tlsClient':{'enabled':true}}}",
        "{'tidb':{'slowLogTailer':{'image':'t'}}}",
        "{'tidb':{'config':'lease = \\'9s\\''}}",
        "{'tiflash':{'config':{'proxy':'a = 1'}}}",
        "{'ticdc':{'config':{'gcTTL':1}}}",
        "{'tiproxy':{'config':'a = 1'}}",
        "{'tiproxy':{'sslEnableTiDB':true}}",
    };
    static const char *const switches[] = {"", "'tidb.pingcap.com/tiflash-710-keep-ports':''",
                                           "'tidb.tidb.pingcap.com/skip-tls-when-connect-tidb':''"};

    for (size_t i = 0; i < COUNT(edits) * COUNT(edits); i++) {
        ARENA_SCOPE();
        Json before = with_spec(edits[i / COUNT(edits)]);
        Json after = merged(before, "{'spec':%s,'metadata':{'annotations':{%s}}}", edits[i % COUNT(edits)],
                            switches[i % COUNT(switches)]);
        Outcome outcome = validated(&reconciling, before, after);
        const char *at = strstr(outcome.warnings, ": restarts "), *line = at ? text_slice(at, strcspn(at, "\n")) : "";

        assert_admitted(outcome);
        EACH_COMPONENT (id)
            if (text_contains(line, text_format(" %s", components[id].title)) ==
                text_equal(rendered(before, id), rendered(after, id)))
                fail_msg("%s, after %s then %s: %s", components[id].title, edits[i / COUNT(edits)],
                         edits[i % COUNT(edits)], line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(faults_of_any_component_are_refused_in_each),
        TEST(faults_of_one_place_are_refused),
        TEST(sound_specs_that_look_like_faults_are_admitted),
        TEST(a_finding_has_the_old_value_and_only_a_worse_request_is_refused),
        TEST(a_name_must_leave_room_for_its_longest_component),
        TEST(an_image_must_be_clear),
        TEST(annotations_must_be_honourable),
        TEST(settings_without_effect_get_a_warning),
        TEST(restarts_and_delays_are_announced),
        TEST(beside_upstream_a_new_script_counts_as_config),
        TEST(the_warning_names_exactly_the_components_whose_digests_change),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
