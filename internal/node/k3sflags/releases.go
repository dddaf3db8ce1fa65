package k3sflags

import "fmt"

// The condition EtcdIsVoter came in November 2023, to these patch releases and
// to every later minor.
const oldestMinor = 25

var firstVoterPatch = map[int]int{25: 16, 26: 11, 27: 8, 28: 4}

// FirstWithVoters returns "" if a release tells on its Node whether a server
// votes in etcd, and otherwise the next release that does.
func FirstWithVoters(release string) string {
	var minor, patch int
	if _, err := fmt.Sscanf(release, "v1.%d.%d", &minor, &patch); err != nil || minor >= oldestMinor && patch >= firstVoterPatch[minor] {
		return ""
	}
	minor = max(minor, oldestMinor)
	return fmt.Sprintf("v1.%d.%d", minor, firstVoterPatch[minor])
}
