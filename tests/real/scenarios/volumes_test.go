package scenarios

import (
	"slices"
	"strings"
	"testing"
)

// expectClaims compares one field of the claims that Pods use. Those of a spare that has left stay, and do not count.
func (c *cluster) expectClaims(template, component, path, wanted string) {
	c.t.Helper()
	for _, pod := range c.each(component, ".metadata.name") {
		expect(c.t, path+" of "+template+"-"+pod, c.field("pvc/"+template+"-"+pod, path), wanted)
	}
}

// One edit gives PD another class, and TiKV a smaller volume and a second one for its Raft log.
func TestNewVolumes(t *testing.T) {
	c := newCluster(t, "db")
	c.create()
	c.play(planned, func(l *load) {
		const change = `{pd: {storageClassName: fixed}, tikv: {requests: {storage: 15Gi}, config: {raft-engine: {dir: /raft/log}},
			storageVolumes: [{name: raft, storageSize: 5Gi, mountPath: /raft}]}}`
		oneLine := strings.Join(strings.Fields(change), " ")
		members, stores := c.members(), c.stores()
		c.expectRefusal("volume-shrunk", "patch", "tc", "db", "--type=merge", "-p", inSpec(oneLine))
		c.edit("{enablePVCReplace: true}")
		c.edit("%s", oneLine)
		for _, moment := range []string{"to hand over its data", "TiKV's members are getting new volumes (2 of 3 done)"} {
			c.killTidegateAt(moment)
		}
		c.settle()
		l.awaitWrites()

		await(t, "the spares are gone", func() bool { return len(c.podUIDs()) == 6 })
		for name, id := range c.members() {
			expect(t, "whether "+name+" is a new member", members[name] != id, true)
		}
		for _, s := range c.stores() {
			old := slices.ContainsFunc(stores, func(was store) bool { return was.Store.ID == s.Store.ID })
			expect(t, "whether an old store is left at "+s.Store.Address, old && s.Store.State != "Tombstone", false)
		}
		c.expectClaims("pd", "pd", "{.spec.storageClassName}", "fixed")
		c.expectClaims("tikv", "tikv", "{.status.capacity.storage}", "15Gi")
		c.inPod("db-tikv-0", "ls /raft/log/*.raftlog")

		before := c.podUIDs()
		c.edit("{tikv: {volumeAttributesClassName: fast}}")
		c.settle()
		c.expectClaims("tikv", "tikv", "{.status.currentVolumeAttributesClassName}", "fast")
		c.expectKept(before, 6)
	})
}
