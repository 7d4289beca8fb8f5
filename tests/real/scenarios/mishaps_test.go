package scenarios

// One member is lost, and the others carry on.

import "testing"

func (c *cluster) wipeAndAskForReplacement(component, pod string) {
	c.t.Helper()
	c.wipe(component, pod)
	c.awaitSaying(pod)
	c.kubectl("annotate", "pod", pod, "tidb.pingcap.com/replace-volume=true")
}

func TestWipedPD(t *testing.T) {
	c := newCluster(t, "db")
	c.create()
	c.play(mishap, func(*load) {
		before := c.members()["db-pd-0"]
		claim := c.field("pvc/pd-db-pd-0", "{.metadata.uid}")
		c.wipeAndAskForReplacement("pd", "db-pd-0")
		c.awaitReplaced("pvc/pd-db-pd-0", claim)
		c.settle()
		after := c.members()
		expect(t, "the number of PDs", len(after), 3)
		expect(t, "whether it is a new member", after["db-pd-0"] != before, true)
	})
}

func TestWipedStore(t *testing.T) {
	c := newCluster(t, "db")
	c.create()
	c.play(mishap, func(*load) {
		before := c.storeOn("db-tikv-1").Store.ID
		c.wipeAndAskForReplacement("tikv", "db-tikv-1")
		// It may register on its emptied disk as soon as the old store is gone, and then keeps its claim.
		await(t, "a new store is at its address", func() bool { return c.storeOn("db-tikv-1").Store.ID != before })
		await(t, "the spare is gone", func() bool { return len(c.podUIDs()) == 6 })
		c.settle()
		expect(t, "the number of stores that are up", c.countStores("Up"), 3)
		expect(t, "the state of the new store", c.storeOn("db-tikv-1").Store.State, "Up")
	})
}

// A Pod whose image cannot be pulled stays down, and keeps its disk.
func TestFailover(t *testing.T) {
	c := newCluster(t, "db")
	// PD replaces a copy only once its leader also reports it down, which by default takes ten minutes.
	// TiKV raises that period to twice the interval.
	c.create("{pd: {config: {schedule: {max-store-down-time: 30s}}}}",
		"{tikv: {config: {raftstore: {max-peer-down-duration: 1m, peer-stale-state-check-interval: 30s}}}}")
	c.play(mishap, func(*load) {
		claim := c.field("pvc/tikv-db-tikv-1", "{.metadata.uid}")
		member := c.members()["db-pd-1"]
		c.kubectl("set", "image", "pod/db-tikv-1", "tikv=pingcap/tikv:no-such-tag")
		c.kubectl("set", "image", "pod/db-pd-1", "pd=pingcap/pd:no-such-tag")
		await(t, "an extra store has taken over the copies", func() bool {
			return c.storeOn("db-tikv-3").Status.Regions == len(c.regions())
		})
		c.kubectl("set", "image", "pod/db-tikv-1", "tikv=pingcap/tikv:"+*release)
		c.awaitSaying("Ready: Ready")
		c.edit("{tikv: {recoverFailover: true}}")
		await(t, "the extras are gone", func() bool { return len(c.podUIDs()) == 6 })
		c.settle()
		expect(t, "the state of the extra store", c.storeOn("db-tikv-3").Store.State, "Tombstone")
		expect(t, "the failed store's claim", c.field("pvc/tikv-db-tikv-1", "{.metadata.uid}"), claim)
		expect(t, "whether the failed PD was replaced", c.members()["db-pd-1"] != member, true)
	})
}
