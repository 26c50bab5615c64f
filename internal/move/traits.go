package move

// Urgency says whether a move may pass the limits that only guard balance.
type Urgency bool

const (
	// Ordinary moves keep to every limit.
	Ordinary Urgency = false
	// Urgent moves may pass the CPU ceiling and a pod's cooldown, use a node that others
	// ask to be avoided, and take a workload back to where it has just come from.
	Urgent Urgency = true
)

// Traits are what the rest of the program needs to know about a goal's moves.
type Traits struct {
	Urgency Urgency
	// Ordered moves are a person's. They wait out no pause, cooldown or back-off, and may worsen spread.
	Ordered bool
	// InPlace moves evict a pod only to replace it. Its own node is as good as any, and it may have no replacement.
	InPlace bool
	// WaitsForHost is set for a pod that is evicted with no destination. Its replacement starts when its host is back.
	WaitsForHost bool
	// Pressing moves end contention, and so do not wait for a maintenance to end.
	Pressing bool
	// Unblocks is set for a move that makes room for someone else's migration. It does not yield to the evacuations that wait behind that.
	Unblocks bool
	// EmptiesNodes is set if all that runs on a node leaves it together, while a soft taint keeps others off.
	EmptiesNodes bool
	// PerNode bounds the goal's moves off one node in a wave. Nil is no limit.
	PerNode *int
}
