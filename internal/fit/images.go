package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// ImageLocality scores nothing up to the first size, and in full from the second for each container.
const leastImageBytes, mostImageBytes = 23 << 20, 1000 << 20

// cachedImage is an image that some nodes have pulled already.
type cachedImage struct {
	// bytes is its size, scaled by the share of the nodes that have it.
	bytes float64
	// on is nil if none has.
	on []bool
}

// imageCache holds those that were asked about, by name.
type imageCache map[string]*cachedImage

func (c imageCache) find(name string, nodes []*cluster.Node) *cachedImage {
	if known := c[name]; known != nil {
		return known
	}
	image, listed := &cachedImage{}, object.ImageName(name)
	for _, n := range nodes {
		images := n.Object.Status.Images
		i := slices.IndexFunc(images, func(have corev1.ContainerImage) bool { return slices.Contains(have.Names, listed) })
		if i < 0 {
			continue
		}
		if image.on == nil {
			image.on = make([]bool, len(nodes))
		}
		image.on[n.Index] = true
		image.bytes += float64(images[i].SizeBytes) / float64(len(nodes))
	}
	c[name] = image
	return image
}

// imageScores is ImageLocality, which draws a pod back to the node that it has left.
func imageScores(p *Probe, nodes []*cluster.Node) []float64 {
	var images []*cachedImage
	for _, containers := range [][]corev1.Container{p.workload.Pod.Spec.InitContainers, p.workload.Pod.Spec.Containers} {
		for i := range containers {
			images = append(images, p.checker.images.find(containers[i].Image, p.ledger.Nodes))
		}
	}
	most := mostImageBytes * float64(max(1, len(images)))
	return scoreEach(nodes, func(n *cluster.Node) float64 {
		var bytes float64
		for _, image := range images {
			if image.on != nil && image.on[n.Index] {
				bytes += image.bytes
			}
		}
		return math.Floor(topScore * max(0, min(bytes, most)-leastImageBytes) / (most - leastImageBytes))
	})
}
