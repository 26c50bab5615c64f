package policy

// Placement holds the rules of the scheduler's old Policy file. Today's scheduler does not
// know them, so they bind the destination of a pinned move, and the nodes that any other move may end on.
type Placement struct {
	// ServiceAffinity lists node labels. A Service's workloads stay on nodes that share their values.
	ServiceAffinity []string
	// LabelsPresence restricts destinations.
	LabelsPresence []LabelsPresence
	// ServiceAntiAffinity and LabelPreference rank destinations.
	ServiceAntiAffinity []ServiceAntiAffinity
	LabelPreference     []LabelPreference
}

// LabelsPresence asks that a node have all of the labels, or none.
type LabelsPresence struct {
	Labels   []string
	Presence bool
}

// ServiceAntiAffinity prefers the value of a node label under which a Service has fewest workloads.
type ServiceAntiAffinity struct {
	Label  string
	Weight int
}

// LabelPreference prefers nodes that have a label, or lack it.
type LabelPreference struct {
	Label    string
	Presence bool
	Weight   int
}
