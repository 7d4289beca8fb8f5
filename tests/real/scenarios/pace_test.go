package scenarios

// When a rollout runs, and how fast.

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	restartAll   = "{annotations: {tidb.pingcap.com/restartedAt: now}}"
	restartTiKV  = "{tikv: " + restartAll + "}"
	alwaysOpen   = "Mon-Sun 00:00-24:00"
	windowKey    = "tidegate.io/maintenance-window"
	canaryKey    = "tidegate.io/canary-period"
	waveSizeKey  = "tidegate.io/tikv-max-unavailable"
	windowClosed = "the maintenance window is closed until"
)

func (c *cluster) annotate(key, value string) {
	c.t.Helper()
	c.kubectl("annotate", "--overwrite", "tc", c.name, key+"="+value)
}

func inThreeDays() string {
	return time.Now().UTC().AddDate(0, 0, 3).Format("Mon") + " 02:00-06:00 UTC"
}

func TestWindow(t *testing.T) {
	c := newCluster(t, "db")
	c.create()
	c.play(planned, func(*load) {
		before := c.podUIDs()
		c.annotate(windowKey, inThreeDays())
		c.edit(restartTiKV)
		c.killTidegateAt(windowClosed)
		c.edit("{tikv: {replicas: 4}}")
		await(t, "the scale-out has gone on", func() bool { return c.countStores("Up") == 4 })
		c.expectKept(before, 6)

		c.annotate(windowKey, alwaysOpen)
		await(t, "a store is being evicted", func() bool { return c.conditions.everHad("leaders to leave db-tikv-2") })
		c.annotate(windowKey, inThreeDays())
		c.awaitSaying("Progressing: OutsideWindow")
		c.expectNoEviction()
		expect(t, "whether the rollout was cut", slices.Contains(before, c.field("pod/db-tikv-0", "{.metadata.uid}")), true)

		c.annotate(windowKey, alwaysOpen)
		c.settle()
		c.expectKept(before, 3)
	})
}

func TestCanary(t *testing.T) {
	c := newCluster(t, "db")
	c.create()
	c.play(mishap, func(*load) {
		before := c.podUIDs()
		c.annotate(canaryKey, "10m")
		c.edit(restartTiKV)
		c.killTidegateAt("TiKV is held after its first Pod")
		_, _ = c.try("", "exec", "db-tikv-2", "--", "sh", "-c", "kill 1")
		c.awaitSaying("its canary db-tikv-2 restarted")
		c.expectKept(before, 5)

		c.annotate(canaryKey, "30s")
		c.settle()
		c.expectKept(before, 3)
	})
}

// spreadOverZones gives each store half of its zone's copies. PD would not balance regions as small as these.
func (c *cluster) spreadOverZones() (zoneOf map[string]string) {
	c.t.Helper()
	await(c.t, "every region has a copy in each zone, and every store has some", func() bool {
		zones, done := map[string][]uint64{}, true
		zoneOf = map[string]string{}
		for _, s := range c.stores() {
			pod, _, _ := strings.Cut(s.Store.Address, ".")
			for _, label := range s.Store.Labels {
				zones[label.Value], zoneOf[pod] = append(zones[label.Value], s.Store.ID), label.Value
			}
		}
		for i, r := range c.regions() {
			var wanted []uint64
			for _, stores := range zones {
				wanted = append(wanted, slices.Sorted(slices.Values(stores))[i%len(stores)])
			}
			slices.Sort(wanted)
			if !slices.Equal(wanted, slices.Sorted(slices.Values(r.voters()))) {
				done = false
				c.tryPD("/operators", map[string]any{"name": "transfer-region", "region_id": r.ID, "to_store_ids": wanted,
					"peer_roles": []string{"voter", "voter", "voter"}}, nil)
			}
		}
		return done
	})
	return zoneOf
}

func TestWave(t *testing.T) {
	c := newCluster(t, "db")
	c.create("{pd: {replicas: 1, config: {replication: {location-labels: [zone]}}}, tikv: {replicas: 6}}")
	c.play(planned, func(*load) {
		zoneOf, before := c.spreadOverZones(), c.podUIDs()
		pods := c.watchPods()
		c.annotate(waveSizeKey, "2")
		c.edit(restartTiKV)
		c.killTidegateAt("2 stores restart together")
		c.settle()
		c.expectKept(before, 1)

		largest := 0
		for _, away := range awayTogether(pods, "tikv") {
			largest = max(largest, len(away))
			expect(t, "the zone of "+away[0], zoneOf[away[0]], zoneOf[away[len(away)-1]])
		}
		expect(t, "the largest number of stores that were away at once", largest, 2)
	})
}
