package metrics

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

// nodeLabels are the labels that scrape configurations name a node by, most telling first.
var nodeLabels = []model.LabelName{
	"exported_node", "node", "nodename", "node_name", "kubernetes_node", "kubernetes_io_hostname", model.InstanceLabel,
}

// nodeIndex finds the node that a series is about.
type nodeIndex struct {
	nodes   map[string]Node
	byAlias map[string]string // empty where several nodes share the alias
	// matchers hold of every series of the nodes' cluster.
	matchers promapi.Matchers
}

func newNodeIndex(nodes []Node, matchers ...promapi.Matcher) nodeIndex {
	index := nodeIndex{nodes: make(map[string]Node, len(nodes)), byAlias: make(map[string]string, 2*len(nodes)), matchers: matchers}
	for _, node := range nodes {
		index.nodes[node.Name] = node
		for _, alias := range node.aliases() {
			host := canonicalHost(alias)
			if owner, taken := index.byAlias[host]; taken && owner != node.Name {
				index.byAlias[host] = ""
			} else {
				index.byAlias[host] = node.Name
			}
		}
	}
	for _, node := range nodes {
		index.byAlias[canonicalHost(node.Name)] = node.Name // A name outranks another node's alias.
	}
	return index
}

func (n Node) aliases() []string {
	aliases := append([]string{n.Name, n.Hostname}, n.Addresses...)
	return slices.DeleteFunc(aliases, func(alias string) bool { return alias == "" })
}

// canonicalHost drops a port, and spells each name and address in one way.
func canonicalHost(address string) string {
	if !strings.Contains(address, ":") {
		return strings.ToLower(address) // An IPv4 address has only one spelling.
	}
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	if ip, err := netip.ParseAddr(strings.Trim(address, "[]")); err == nil {
		return ip.String()
	}
	return strings.ToLower(address)
}

// match returns the name of the series' node, or "" if it is none of the index's.
func (x nodeIndex) match(labels labelSet) string {
	for _, label := range nodeLabels {
		if value := labels.get(label); value != "" {
			if name := x.byAlias[canonicalHost(string(value))]; name != "" {
				return name
			}
		}
	}
	return ""
}

// selection holds PromQL label matchers, one of which holds for any series of some nodes.
type selection []string

// of fills each matcher in at the expression's %s, and joins the results.
func (s selection) of(expr string) string {
	terms := make([]string, len(s))
	for i, matcher := range s {
		terms[i] = strings.Replace(expr, "%s", matcher, 1)
	}
	return strings.Join(terms, " or ")
}

// selection selects the named nodes, or all of the cluster's if none is named.
func (x nodeIndex) selection(names []string) selection {
	if len(names) == 0 {
		return selection{x.matchers.String()}
	}
	var hosts []string
	for _, name := range names {
		for _, alias := range append(x.nodes[name].aliases(), name) {
			hosts = append(hosts, regexp.QuoteMeta(alias), regexp.QuoteMeta(canonicalHost(alias)))
		}
	}
	slices.Sort(hosts)
	pattern := `(?i)\[?(` + strings.Join(slices.Compact(hosts), "|") + `)\]?(:\d+)?`
	var matchers selection
	for _, label := range nodeLabels {
		matcher := fmt.Sprintf("%s=~%q,%s", label, pattern, x.matchers) // PromQL quotes as Go does.
		matchers = append(matchers, strings.TrimSuffix(matcher, ","))
	}
	return matchers
}
