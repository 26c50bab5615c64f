package kubevirt

import "k8s.io/apimachinery/pkg/util/version"

// Version is a release of KubeVirt.
type Version string

// The versions that the model can play.
const (
	V15 Version = "v1.5.3" // its migrations silently lose their addedNodeSelector
	V16 Version = "v1.6.6"
	V19 Version = "v1.9.0"
)

// AtLeast says whether this is the other's minor release or a later one.
func (v Version) AtLeast(other Version) bool {
	this, err := version.ParseSemantic(string(v))
	return err == nil && this.AtLeast(version.MustParseMajorMinor(string(other)))
}
