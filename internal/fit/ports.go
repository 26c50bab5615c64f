package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func hostPorts(p *Probe) test {
	w := p.workload
	if len(w.Ports) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		account := p.ledger.On(n)
		for _, other := range slices.Concat(account.Assumed(), account.Reservations()) {
			for _, port := range other.Ports {
				if other != w && slices.ContainsFunc(w.Ports, func(own corev1.ContainerPort) bool { return collide(own, port) }) {
					return move.Refuse(move.HostPortTaken, "%s uses port %d/%s on %s", other, port.HostPort, port.Protocol, n.Name)
				}
			}
		}
		return move.Refusal{}
	}
}

func collide(a, b corev1.ContainerPort) bool {
	everyAddress := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || everyAddress(a.HostIP) || everyAddress(b.HostIP))
}
