package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// killTidegateAt waits until a condition says that, and kills the process that holds the Lease.
func (c *cluster) killTidegateAt(text string) {
	c.t.Helper()
	await(c.t, "a condition has said "+text, func() bool { return c.conditions.everHad(text) })
	await(c.t, "tidegate is killed", func() bool {
		holder := c.kubectl("-n", "tidegate", "get", "leases", "-o", "jsonpath={.items[0].spec.holderIdentity}")
		pod, _, _ := strings.Cut(holder, "_")
		_, err := c.try("", "-n", "tidegate", "delete", "pod", pod)
		return err == nil
	})
}

// rollOut kills tidegate between two PDs, with an eviction under way, and with a store down.
func (c *cluster) rollOut(change string, values ...any) {
	c.t.Helper()
	before := c.podUIDs()
	c.edit(change, values...)
	for _, moment := range []string{"1 of 3 PD Pods done", "leaders to leave db-tikv-2", "TiKV is restarting (1 of 3 stores done)"} {
		c.killTidegateAt(moment)
	}
	c.settle()
	c.expectKept(before, 0)
}

func needTwoReleases(t *testing.T) {
	if *olderRelease == "" || *olderRelease == *release {
		t.Skip("an upgrade needs a second release")
	}
}

func (c *cluster) expectRelease() {
	c.t.Helper()
	var pd struct {
		Members []struct {
			Version string `json:"binary_version"`
		}
	}
	c.askPD("/members", &pd)
	for _, member := range pd.Members {
		expect(c.t, "a PD's release", member.Version, *release)
	}
	for _, s := range c.stores() {
		expect(c.t, "the release of "+s.Store.Address, "v"+s.Store.Version, *release)
	}
}

func TestConfigRollout(t *testing.T) {
	c := newCluster(t, "db")
	c.create()
	c.play(planned, func(*load) {
		c.rollOut("{pd: {config: {lease: 6}}, tikv: {config: {server: {grpc-concurrency: 2}}}}")
		var config struct{ Lease int }
		c.askPD("/config", &config)
		expect(t, "PD's lease", config.Lease, 6)
	})
}

func TestUpgrade(t *testing.T) {
	needTwoReleases(t)
	c := newCluster(t, "db")
	c.create("{version: " + *olderRelease + "}")
	c.play(planned, func(*load) {
		c.rollOut("{version: %s}", *release)
		c.expectRelease()
	})
}

func (c *cluster) expectRefusal(rule string, arguments ...string) {
	c.t.Helper()
	if _, err := c.try("", arguments...); err == nil || !strings.Contains(err.Error(), "["+rule+"]") {
		c.t.Fatalf("%v was not refused by %s: %v", arguments, rule, err)
	}
}

// An upgrade was scaled in halfway, and an upgraded Pod came back on the old binary. A canary keeps it halfway.
func TestReport001(t *testing.T) {
	needTwoReleases(t)
	const rule = "scale-in-during-upgrade"
	c := newCluster(t, "db")
	c.create("{version: "+*olderRelease+"}", "{tikv: {replicas: 4}}")
	c.play(planned, func(*load) {
		c.loadStore("db-tikv-3")
		images := watch(t, "-n", c.namespace, "get", "pods", "-l", c.selector("tikv"), "-o",
			`jsonpath={.metadata.name} {.spec.containers[0].image}{"\n"}`)
		c.kubectl("annotate", "tc", "db", "tidb.pingcap.com/tikv-partition=2")
		c.edit("{version: %s}", *release)
		c.awaitSaying("held at the canary (2 of 4 stores done)")

		c.expectRefusal(rule, "patch", "tc", "db", "--type=merge", "-p", inSpec("{tikv: {replicas: 3}}"))
		c.expectRefusal(rule, "scale", "statefulset", "db-tikv", "--replicas=3")
		c.kubectl("annotate", "tc", "db", "tidegate.io/allow="+rule+" until "+time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
		c.edit("{tikv: {replicas: 3}}")
		c.kubectl("scale", "statefulset", "db-tikv", "--replicas=3")
		c.kubectl("annotate", "tc", "db", "tidb.pingcap.com/tikv-partition-")
		c.settle()

		c.expectRelease()
		expect(t, "the state of the fourth store", c.storeOn("db-tikv-3").Store.State, "Tombstone")
		seen := images.all()
		for i, line := range seen {
			older := strings.Replace(line, *release, *olderRelease, 1)
			if older != line && slices.Contains(seen[i:], older) {
				t.Fatalf("a Pod went back to the older release:\n%s", images)
			}
		}
	})
}
